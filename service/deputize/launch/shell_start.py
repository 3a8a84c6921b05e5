"""The start-up file of a worker's bash, which keeps secrets from its commands and out of their output.

Agents differ in their hooks, but nearly all run a command as `bash -c`, which first reads `$BASH_ENV`.
"""

import json
import re
import shlex
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from deputize.launch.output_filter import END
from deputize.system.environment import find_program
from deputize.system.launch import own_command

# Only the agent's own shell acts: in one that a command starts, a key is that command's own doing.
# An agent may load keys from its files, hence the patterns. Some read their environment with `env`.
# The filter answers on its error output once it has passed on all up to END, and then stays for any
# background job.
_SCRIPT = """\
if [ -n "${{BASH_EXECUTION_STRING-}}" ] &&
  {{ [ "${{DEPUTIZE_SHELL:-$$}}" = $$ ] || ! kill -0 "$DEPUTIZE_SHELL" 2>/dev/null; }}; then
  export DEPUTIZE_SHELL=$$
  unset _deputize {hidden}
  for _deputize in {every_name}; do
    case $_deputize in {kept}) ;; *_KEY | *_TOKEN | *_SECRET | *_PASSWORD) unset "$_deputize" ;; esac
  done
  case $BASH_EXECUTION_STRING in *"env -0"* | /usr/bin/env) ;; *)
    if [ -e {switch} ]; then
      {{ {{ read -r _deputize; read -r _; }} < <(
        exec 9>&1 <&7 7<&-
        {{ (eval "$BASH_EXECUTION_STRING") 2>&1 8>&- 9>&-; echo $? >&9; printf {end}; }} |
          {filter} 2>&9 >&8
      ); }} 7<&0 8>&1
      case $_deputize in "" | *[!0-9]*) echo "Deputize's output filter failed: $_deputize"; exit 1 ;; esac
      exit "$_deputize"
    fi
  esac
fi
"""
_EVERY_NAME = " ".join(f"${{!{letter}*}}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")


class ShellStart:
    def __init__(self, folder: Path) -> None:
        """The folder is ours, and the worker can read it."""
        self.folder = folder
        self._script, self._switch, self._list = folder / "start.sh", folder / "on", folder / "files.json"
        self._theirs = ""
        self.filter = [*own_command(), "_filter", str(self._list)]
        self.mask([])

    def added_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Give the agent's variables, with those that make its shell read the file."""
        if theirs := environment.get("BASH_ENV"):
            self._theirs = f"[ ! -r {shlex.quote(theirs)} ] || . {shlex.quote(theirs)}\n"
        self._script.write_bytes(self._theirs.encode(errors="replace"))
        bash = sys.platform != "win32" and find_program("bash", environment)
        return {
            **environment,
            **({"SHELL": bash} if bash else {}),  # The policy too reads its commands as bash.
            "BASH_ENV": re.sub(r"[$`\\]", r"\\\g<0>", self._script.as_posix()),
            "DEPUTIZE_SHELL": "",
            "SHLVL": "1",  # Or bash takes a socket on its input for ssh, and reads `.bashrc` instead.
        }

    def drop(self, hidden: Sequence[str], kept: Collection[str]) -> None:
        """From now on, unset these variables, and those named like keys that match no glob in `kept`.

        Not before the agent has started, as a shell may be what starts it.
        """
        script = _SCRIPT.format(
            hidden=" ".join(hidden),
            every_name=_EVERY_NAME,
            kept=" | ".join(['""', *(each for each in kept if re.fullmatch(r"[\w*?]+", each))]),
            switch=shlex.quote(self._switch.as_posix()),
            end=shlex.quote("".join(f"\\{byte:03o}" for byte in END)),
            filter=shlex.join([Path(self.filter[0]).as_posix(), *self.filter[1:]]),
        )
        self._script.write_bytes((self._theirs + script).encode(errors="replace"))

    def mask(self, files: Collection[Path]) -> None:
        """Have the values in these files masked in the output of the commands that start from now on."""
        if files or not self._list.exists():  # One that has just started may not have read it yet.
            (draft := self._list.with_suffix(".new")).write_bytes(json.dumps([*map(str, files)]).encode())
            draft.replace(self._list)
        self._switch.touch() if files else self._switch.unlink(missing_ok=True)

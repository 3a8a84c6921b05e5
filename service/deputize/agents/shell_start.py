"""The start-up file of a worker's bash, which keeps secrets from its commands and out of their output.

Agents differ in their hooks, but nearly all run a command as `bash -c`, which first reads `$BASH_ENV`.
For the shells of Windows there is `shell_start.cjs`.
"""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from deputize.agents.output_filter import END, LiveSecrets
from deputize.system.environment import find_program
from deputize.system.files import write_atomically
from deputize.system.launch import own_command

# Only the agent's own shell acts: in one that a command starts, a key is that command's own doing.
# An agent may load keys from its files, hence the patterns.
# The filter answers on its error output once it has passed on all up to END, and then stays for any
# background job. Agents use the low descriptors themselves.
_SCRIPT = """\
if [ -n "${{BASH_EXECUTION_STRING-}}" ] &&
  {{ [ "${{DEPUTIZE_SHELL:-$$}}" = $$ ] || ! kill -0 "$DEPUTIZE_SHELL" 2>/dev/null; }}; then
  export DEPUTIZE_SHELL=$$
  unset _deputize {hidden}
  for _deputize in {every_name}; do
    case $_deputize in {kept}) ;; {like_a_key}) unset "$_deputize" ;; esac
  done
  case $BASH_EXECUTION_STRING in {its_own}) ;; *)
    if [ -e {switch} ]; then
      {{ {{ read -r _deputize; read -r _passed; }} < <(
        exec 29>&1 <&27 27<&-
        {{ (eval "$BASH_EXECUTION_STRING") 2>&1 28>&- 29>&-; echo $? >&29; printf {end}; }} |
          {filter} 2>&29 >&28
      ); }} 27<&0 28>&1
      case $_deputize$_passed in "" | *[!0-9]*)
        echo "Deputize's output filter failed: $_deputize $_passed"; exit 1
      esac
      exit "$_deputize"
    fi
  esac
fi
"""
_ITS_OWN = (
    "*'; command env -0 2>/dev/null; printf '??????",
    '*"then prove completeness"?"env -0"?"printf "*',
    "/usr/bin/env",
    '"{ \'eval\' "*"} && env"',
    r"""*[[:space:]]"\builtin echo '--- claude-code-snapshot-started ---'"*""",
)
"""The scripts with which agents read their environment. No model sees their output."""
_LIKE_A_KEY = ("*_KEY", "*_TOKEN", "*_SECRET", "*_PASSWORD")
PLUGIN_VARIABLE = "DEPUTIZE_PLUGIN"
_EVERY_NAME = " ".join(f"${{!{letter}*}}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
_PRELOADS = {
    **dict.fromkeys(("gemini", "qwen"), ("NODE_OPTIONS", '{theirs} --require "{path}"')),
    "cline": ("BUN_OPTIONS", "{theirs} --preload {escaped}"),
    "opencode": (PLUGIN_VARIABLE, "{uri}"),
}
"""By driver, how it is made to load a file first."""


class ShellStart:
    def __init__(self, folder: Path) -> None:
        """The folder is ours, and the worker can read it."""
        self.folder = folder
        self._script, self._switch, self._list = folder / "start.sh", folder / "on", folder / "orders.json"
        self.service: tuple[int, str] | None = None
        """The port and token of the run's `MaskServer`."""
        self._theirs = ""
        self._restored: dict[str, str] = {}
        self.filter = [*own_command(), "_filter", str(self._list)]
        self._list.write_bytes(b"{}")

    def added_to(self, environment: Mapping[str, str], driver: str) -> dict[str, str]:
        """Give the agent's variables, with those that make its shell read the file."""
        if theirs := environment.get("BASH_ENV"):
            self._theirs = f"[ ! -r {shlex.quote(theirs)} ] || . {shlex.quote(theirs)}\n"
        self._script.write_bytes(self._theirs.encode(errors="replace"))
        bash = None if sys.platform == "win32" else find_program("bash", environment)
        return {
            **environment,
            **({"SHELL": bash} if bash else {}),  # The policy too reads its commands as bash.
            **(self.preloading(environment, driver) if sys.platform == "win32" else {}),
            "BASH_ENV": re.sub(r"[$`\\]", r"\\\g<0>", self._script.as_posix()),
            "DEPUTIZE_SHELL": "",
            "SHLVL": "1",  # Or bash takes a socket on its input for ssh, and reads `.bashrc` instead.
        }

    def preloading(self, environment: Mapping[str, str], driver: str) -> dict[str, str]:
        """Give the variable that makes a JavaScript agent load `shell_start.cjs`."""
        if driver not in _PRELOADS:
            return {}
        name, option = _PRELOADS[driver]
        file = shutil.copyfile(Path(__file__).with_suffix(".cjs"), self.folder / "index.js")
        _replace(self.folder / "package.json", {"name": "deputize", "type": "commonjs", "main": file.name})
        self._restored[name] = theirs = environment.get(name, "")
        escaped = re.sub(r"""[ "']""", r"\\\g<0>", path := file.as_posix())
        value = option.format(theirs=theirs, path=path, escaped=escaped, uri=self.folder.as_uri())
        return {name: value.strip()}

    def drop(self, hidden: Sequence[str], kept: Collection[str]) -> None:
        """From now on, unset these variables, and those named like keys that match no glob in `kept`.

        Not before the agent has started, as a shell may be what starts it.
        """
        globs = [each for each in kept if re.fullmatch(r"[\w*?]+", each)]
        script = _SCRIPT.format(
            hidden=" ".join(hidden),
            every_name=_EVERY_NAME,
            kept=" | ".join(['""', *globs]),
            like_a_key=" | ".join(_LIKE_A_KEY),
            its_own=" | ".join(_ITS_OWN),
            switch=shlex.quote(self._switch.as_posix()),
            end=shlex.quote("".join(f"\\{byte:03o}" for byte in END.encode())),
            filter=shlex.join([Path(self.filter[0]).as_posix(), *self.filter[1:]]),
        )
        self._script.write_bytes((self._theirs + script).encode(errors="replace"))
        if self._restored:
            orders = {
                "dropped": f"^(?:{_any_of(hidden)}|(?!(?:{_any_of(globs)})$)(?:{_any_of(_LIKE_A_KEY)}))$",
                "restored": self._restored,
                "filter": self.filter,
                "end": END,
            }
            _replace(self.folder / "start.json", orders)

    def mask(self, secrets: LiveSecrets | None, sources: Sequence[Path] = ()) -> None:
        """Have these masked in the output of the commands that start from now on."""
        if secrets:  # Otherwise they stay, as a filter that has just started may not have read them yet.
            _replace(self._list, secrets.as_orders(sources, self.service))
        self._switch.touch() if secrets else self._switch.unlink(missing_ok=True)


def _any_of(globs: Sequence[str]) -> str:
    return "|".join(globs).replace("*", ".*").replace("?", ".")


def _replace(file: Path, content: object) -> None:
    data = json.dumps(content).encode()
    if not file.exists() or file.read_bytes() != data:
        write_atomically(file, data)

"""One view of the user's MCP servers. Keep a scanner: its later scans are cheap, and it remembers hosts."""

import time
from functools import lru_cache
from pathlib import Path

from deputize.hosts.table import HOSTS
from deputize.orphans.configured import ConfigReader
from deputize.orphans.judge import HOST_VARIABLES, Origin, Verdict, judge
from deputize.orphans.recognise import SERVICE_VARIABLES, Certainty, Chain, recognise
from deputize.orphans.records import Server, ServerState
from deputize.system.home import Home
from deputize.system.places import Places
from deputize.system.process_table import ProcessTable
from deputize.system.processes import ProcessId
from deputize.system.redaction import mask_arguments, mask_likely_secrets
from deputize.system.settings import SettingsFile
from deputize.system.variables import DATA_VARIABLE, HOME_VARIABLE

_DEFAULT_HOME_VARIABLES = ("HOME", "LOCALAPPDATA", DATA_VARIABLE)
_LONGEST_COMMAND = 2000


class Scanner:
    def __init__(self, home: Home, places: Places) -> None:
        self.home = home
        self.table = ProcessTable(
            [HOME_VARIABLE, *_DEFAULT_HOME_VARIABLES, *SERVICE_VARIABLES, *HOST_VARIABLES]
        )
        self.settings = SettingsFile(home)
        self._places = places
        self._configs = ConfigReader(places)
        self._origins: dict[ProcessId, Origin] = {}

    def scan(self) -> list[Server]:
        """List the servers by host, and in each the leaks first."""
        snapshot, table = self.table.read(), self.table
        configured = self._configs.read({process.cwd for process in snapshot.by_pid.values() if process.cwd})
        chains = recognise(snapshot, configured, table.listens)
        verdicts = list(judge(snapshot, chains, self._origins, table.is_closed))
        earlier, self._origins = self._origins, {}
        for chain, _, _, host, parent in verdicts:
            if origin := Origin(parent.id, host) if parent else earlier.get(chain.root.id):
                self._origins[chain.root.id] = origin
        ignore = [text.lower() for text in self.settings.read_or_last_good().orphans.ignore]
        servers = [self._describe(verdict, ignore) for verdict in verdicts]
        states = list(ServerState)
        return sorted(servers, key=lambda server: (server.host, states.index(server.state), server.pid))

    def _describe(self, verdict: Verdict, ignore: list[str]) -> Server:
        chain, root = verdict.chain, verdict.chain.root
        name = _printable(
            chain.entries[0].name if chain.entries else mask_likely_secrets(chain.invocation.name)
        )
        text = " ".join([name, *root.command, *chain.witness.command]).lower()
        return Server(
            pid=root.id.pid,
            started=root.id.started,
            state=verdict.state,
            reason=_printable(verdict.reason),
            host=_printable(verdict.host),
            host_pid=verdict.parent.id.pid if verdict.parent else None,
            name=name,
            command=_shown(root.command),
            evidence=_describe_evidence(chain),
            memory=sum(map(self.table.memory, chain.members)),
            age_seconds=max(0, int(time.time() - root.created)),
            pids=[member.id.pid for member in chain.members],
            is_own_bridge=self._is_own_bridge(chain),
            ignored=any(fragment in text for fragment in ignore),
        )

    def _is_own_bridge(self, chain: Chain) -> bool:
        """Tell whether it is this home's bridge. In doubt it is not, as those are ended unasked."""
        variables = chain.witness.variables
        if chain.evidence is not Certainty.BRIDGE or chain.invocation.name != "deputize" or variables is None:
            return False
        words = [
            part
            for word in chain.invocation.arguments
            for part in (word.split("=", 1) if word.startswith("--home=") else [word])
        ]
        named = words[words.index("--home") + 1] if "--home" in words[:-1] else variables.get(HOME_VARIABLE)
        if named:
            return Home(Path(chain.witness.cwd, named)).root == self.home.root
        ours = self._places.environment
        return self.home.root is None and all(
            variables.get(name) == ours.get(name) for name in _DEFAULT_HOME_VARIABLES
        )


def _describe_evidence(chain: Chain) -> str:
    if chain.evidence is Certainty.BRIDGE:
        return f"It is a {chain.invocation.name} bridge."
    if chain.entries:
        return f"It is in the config of {HOSTS[chain.entries[0].host].title}."
    how = "has piped stdio" if chain.witness.stdio.is_piped else "was started by a package runner"
    return f"It is named like an MCP server, and {how}."


@lru_cache(maxsize=4096)
def _shown(command: tuple[str, ...]) -> str:
    words = (f'"{word}"' if " " in word else word for word in mask_arguments(command) if word)
    return _printable(" ".join(words)[:_LONGEST_COMMAND])


def _printable(text: str) -> str:
    """Replace what cannot be encoded, since a command line may hold any bytes."""
    return text.encode(errors="replace").decode()

"""The subscription windows that each agent last told of. Some tell only while they work."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from deputize.agents.records import Quota
from deputize.errors import DeputizeError
from deputize.records import now
from deputize.system.stored import Stored, load, save


class _Known(Stored):
    quota: list[Quota] = []  # noqa: RUF012


def _file(state: Path, agent_id: str) -> Path:
    return state / "quota" / f"{quote(agent_id, safe='')}.json"


def last_quota(state: Path, agent_id: str) -> list[Quota]:
    """Return the windows that the agent last told of, without those that have been reset since."""
    with suppress(DeputizeError, OSError):
        return [each for each in load(_file(state, agent_id), _Known).quota if (each.resets_at or "") > now()]
    return []


def keep_quota(state: Path, agent_id: str, quota: Iterable[Quota]) -> None:
    with suppress(DeputizeError, OSError):  # A run must not fail over it.
        file = _file(state, agent_id)
        file.parent.mkdir(parents=True, exist_ok=True)
        save(file, _Known(quota=list(quota)))

"""Notices a rate limit that an agent would sit out in silence for minutes, while another stands by."""

import re

from deputize.agents.errors import is_a_rate_limit

_REFUSALS_BORNE = 3
_NOTICE_LENGTH = 300


class Retries:
    def __init__(self, notice: str) -> None:
        self._notice = notice
        self._in_a_row = 0

    def reset(self) -> None:
        self._in_a_row = 0

    def hear(self, output: str) -> str | None:
        """Return the agent's words once its model has refused it too often in a row."""
        for line in output.splitlines():
            # Past the notice, as a time or an id before it may hold the digits 429.
            if is_a_rate_limit(said := "".join(re.split(self._notice, line, maxsplit=1)[1:])):
                self._in_a_row += 1
                if self._in_a_row >= _REFUSALS_BORNE:
                    return said.strip()[-_NOTICE_LENGTH:]
        return None

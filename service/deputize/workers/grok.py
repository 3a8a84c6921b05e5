"""Grok Build, as its documentation describes it. It has never been run here."""

from deputize.workers.acp import AcpWorker
from deputize.workers.base import Agent
from deputize.workers.records import Gating

GROK = Agent(
    "grok",
    "Grok Build",
    AcpWorker,
    Gating.AUDITED,
    "Untested. What it asks permission for is judged, but it may not always ask.",
    command="grok",
    args=("--no-auto-update", "agent", "stdio"),
    provider="xai",
    sign_in=("grok", "login"),
    how_to_install="Install it as https://docs.x.ai/build describes.",
)

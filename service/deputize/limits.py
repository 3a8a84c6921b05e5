"""Stated limits. Input past one is refused with a message that names it."""

MIB = 1024 * 1024

MAX_MESSAGE_BYTES = 4 * MIB
MAX_PROMPT_BYTES = MIB
MAX_OPEN_CALLS = 256
"""Of one bridge. Each has a thread, and a host that reads no replies would never let one end."""
MAX_BATCH_TASKS = 200
MAX_STEPS = 10_000
"""Tool calls, or reports, in one run of a worker."""
MAX_SAFEGUARDS = 20
"""Checks, or fallback agents, of one task."""
MAX_IMAGES = 20
"""With one prompt or message."""
MAX_WAITING_MESSAGES = 20
MAX_UNFINISHED_TASKS = 2000
MAX_HOST_CONFIG_BYTES = 64 * MIB

DEFAULT_MAX_WAIT_SECONDS = 55.0
"""Just inside the 60 s after which the strictest hosts cut a call off."""
SETTLED_NS = 2 * 10**9
"""The coarsest file times in use. An edit this soon after another may leave the same ones."""

"""Wakes the chat that asked for it, when its task ends or needs attention.

Hosts take the notice for the user's own words, so it holds only an id and a status.
"""

import asyncio
import logging
import re
from contextlib import suppress
from pathlib import Path

import psutil

from deputize.storage.reader import Reader
from deputize.system.files import write_atomically
from deputize.system.home import Home
from deputize.system.processes import ProcessId
from deputize.system.spawn import spawn
from deputize.tasks.model import TaskRow
from deputize.tasks.options import Chat

log = logging.getLogger(__name__)

_GRACE_SECONDS = 1.0
"""For a call that is waiting for the task to give the news itself."""
_CODEX_SECONDS = 30.0
_CLOCK_SLACK_SECONDS = 5
_THREAD = re.compile(r"[0-9a-f][0-9a-f-]{7,63}")


class Waker:
    def __init__(self, reader: Reader, home: Home) -> None:
        self._reader, self._home = reader, home
        self._due: dict[str, asyncio.Task[None]] = {}
        self._sending: set[asyncio.Task[None]] = set()

    def chat_of(self, bridge: ProcessId | None, thread: object) -> Chat | None:
        """Find the way to the chat that a bridge serves: Codex's thread, or a host that has our plugin."""
        codex_thread = thread if isinstance(thread, str) and _THREAD.fullmatch(thread) else None
        with suppress(psutil.Error):
            for host in process.parents() if bridge and (process := bridge.find()) else ():
                is_codex = codex_thread and host.name().lower().startswith("codex")
                if is_codex or self._has_our_plugin(host):
                    pid, started = ProcessId.of(host)
                    return Chat(pid=pid, started=started, thread=codex_thread if is_codex else None)
        return None

    def notice(self, task_id: str) -> None:
        """Note that a task's status is changing."""
        if self._reader.options(task_id).notify:
            self.told(task_id)
            self._due[task_id] = job = asyncio.create_task(self._wake(task_id))
            self._sending.add(job)
            job.add_done_callback(self._sending.discard)

    def told(self, task_id: str) -> None:
        """Note that the coordinator has had the task's latest status in a reply."""
        if job := self._due.pop(task_id, None):
            job.cancel()

    async def close(self) -> None:
        await asyncio.gather(*self._sending, return_exceptions=True)

    async def _wake(self, task_id: str) -> None:
        await asyncio.sleep(_GRACE_SECONDS)
        del self._due[task_id]
        task = self._reader.task(task_id)
        if not task or not (task.is_settled or task.needs_attention):
            return
        chat = self._reader.options(task_id).notify
        if not chat or not (host := ProcessId(chat.pid, chat.started).find()):
            return
        try:
            if chat.thread:
                await _queue_in_codex(host, chat.thread, _news_of(task))
            else:
                await asyncio.to_thread(
                    write_atomically, self._letterbox(chat.pid) / task_id, _news_of(task).encode()
                )
        except Exception as error:
            log.warning("The host of task %s could not be woken: %s", task_id, error)

    def _has_our_plugin(self, host: psutil.Process) -> bool:
        folder = self._letterbox(host.pid)
        return folder.is_dir() and folder.stat().st_mtime > host.create_time() - _CLOCK_SLACK_SECONDS

    def _letterbox(self, pid: int) -> Path:
        """Our plugin makes this folder, and empties it into its host's chat."""
        return self._home.wake_dir / str(pid)


def _news_of(task: TaskRow) -> str:
    state = "contested" if task.review_pending else task.status
    return f"Deputize: task {task.task_id} is {state}. Call task_get with that taskId."


async def _queue_in_codex(host: psutil.Process, thread: str, text: str) -> None:
    """Use the host's own program and variables, since it hides CODEX_HOME from its servers."""
    command = [host.exe(), "queue", "--thread", thread, "--message", text]
    async with spawn(command, Path(host.cwd()), host.environ()) as child:
        await child.exits_within(_CODEX_SECONDS)

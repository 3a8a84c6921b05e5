"""One turn over the Agent Client Protocol, from the handshake to the answer."""

import asyncio
import json
import sys
from contextlib import suppress
from typing import Any, cast

from acp import PROTOCOL_VERSION, Client, RequestError, schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError

from deputize import __version__
from deputize.errors import DeputizeError
from deputize.policy.rights import Shell
from deputize.system.spawn import Child
from deputize.workers.acp import AcpWorker
from deputize.workers.acp_client import AcpClient, Pipes
from deputize.workers.base import (
    TOOL_SERVER,
    GateError,
    TurnLimitError,
)
from deputize.workers.briefing import FORGOTTEN
from deputize.workers.process import START_SECONDS
from deputize.workers.retries import Retries

_AUTH_REQUIRED = -32000
_EARLY_STOPS = {
    "max_tokens": "it reached its token limit",
    "refusal": "its model declined the task",
    "cancelled": "it cancelled the turn itself",
}


class AcpTurn:
    def __init__(self, worker: AcpWorker) -> None:
        self._worker, self._observer = worker, worker.observer
        self.agent, self.assignment = worker.agent, worker.assignment
        shell = worker.shell_on_windows if sys.platform == "win32" else Shell.BASH
        self._client = AcpClient(worker.observer, shell, worker.completed_means_success)

    async def run(self, child: Child) -> str:
        connection = ClientSideConnection(cast(Client, self._client), Pipes(child, self._observer))
        try:
            if not (self.assignment.has_a_fallback and self._worker.retry_notice):
                return await self._converse(connection)
            async with Retries(self.agent, self._worker.retry_notice, self._client).watched(child):
                return await self._converse(connection)
        except RequestError as error:
            raise self._explain(error) from error
        except ValidationError as error:
            cause = f"{self.agent.title} sent a reply that is not valid ACP ({error.title})."
            raise DeputizeError(cause, "Update the agent.") from error
        finally:
            with suppress(ConnectionError):
                await connection.close()

    async def _converse(self, connection: ClientSideConnection) -> str:
        async with asyncio.timeout(START_SECONDS):
            session = await self._open_session(connection)
            try:
                if self._worker.mode:
                    await connection.set_session_mode(session_id=session, mode_id=self._worker.mode)
            except RequestError as error:
                raise GateError(
                    self.agent.title, f"it refused the mode {self._worker.mode} ({error})"
                ) from error
        self._observer.conversation_opened(session)
        self._client.listening = True
        is_continued = session == self.assignment.conversation
        texts = (
            [self.assignment.prompt]
            if is_continued
            else [self._worker.preamble(), self.assignment.prompt_if_forgotten]
        )
        blocks: list[Any] = [schema.TextContentBlock(type="text", text=text) for text in texts if text]
        reply = await connection.prompt(session_id=session, prompt=blocks)
        if reply.stop_reason == "max_turn_requests":
            raise TurnLimitError
        if reply.stop_reason in _EARLY_STOPS:
            raise DeputizeError(
                f"{self.agent.title} stopped early: {_EARLY_STOPS[reply.stop_reason]}.",
                f"Its last message:\n{self._client.answer}" if self._client.answer else "",
            )
        return self._client.answer

    async def _open_session(self, connection: ClientSideConnection) -> str:
        hello = await connection.initialize(
            protocol_version=PROTOCOL_VERSION,
            client_info=schema.Implementation(name="deputize", version=__version__),
        )
        program, *arguments = self.assignment.tool_server
        tools = schema.McpServerStdio(name=TOOL_SERVER, command=program, args=arguments, env=[])
        where = {
            "cwd": str(self.assignment.rights.cwd),
            "mcp_servers": [tools] if self._worker.takes_tools else [],
        }
        options: dict[str, Any] = {**where, **self._worker.session_meta()}
        if earlier := self.assignment.conversation:
            can = hello.agent_capabilities or schema.AgentCapabilities()
            with suppress(RequestError):
                if can.session_capabilities and can.session_capabilities.resume is not None:
                    await connection.resume_session(session_id=earlier, **options)
                    return earlier
                if can.load_session:
                    await connection.load_session(session_id=earlier, **options)
                    await self._client.until_the_replay_is_over()
                    return earlier
            self._observer.progressed(FORGOTTEN)
        return (await connection.new_session(**options)).session_id

    def _explain(self, error: RequestError) -> DeputizeError:
        said = f"{error} {json.dumps(error.data, ensure_ascii=False)}" if error.data else str(error)
        if "maximum number of turns" in said:
            return TurnLimitError()
        if error.code in (_AUTH_REQUIRED, 401) or self._client.signed_out or "Unauthorized" in said:
            return self.agent.signed_out(said)
        return self.agent.reported(f"429 {said}" if error.code == 429 else said)

"""Runs one turn on any agent that speaks the Agent Client Protocol."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any, ClassVar, cast

from acp import PROTOCOL_VERSION, Client, RequestError, schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError

from deputize import __version__
from deputize.errors import DeputizeError
from deputize.system.spawn import Child, spawn
from deputize.workers.acp_client import AcpClient
from deputize.workers.base import Agent, Assignment, Observer
from deputize.workers.records import Usage

_START_SECONDS = 180.0
"""For the handshake. OpenCode has taken 140 s to give up on a plugin while offline."""
_LEAVE_SECONDS = 2.0
"""For an agent to save its conversation and exit by itself once its input is closed."""
_DYING_SECONDS = 10.0
"""For the exit code, which comes only once what the agent left behind has been ended too."""
_ERROR_TAIL_LINES = 20
_AUTH_REQUIRED = -32000
_EARLY_STOPS = {
    "max_tokens": "it reached its token limit",
    "max_turn_requests": "it reached its limit of turns",
    "refusal": "its model declined the task",
    "cancelled": "it cancelled the turn itself",
}


class AcpWorker:
    """Subclasses hold what one agent needs beyond the protocol."""

    session_meta: ClassVar[Mapping[str, Any]] = {}
    mode: ClassVar[str | None] = None

    def __init__(self, agent: Agent, assignment: Assignment, observer: Observer) -> None:
        self._agent = agent
        self._assignment = assignment
        self._observer = observer
        self._client = AcpClient(assignment.rights, observer)

    def environment(self) -> Mapping[str, str]:
        return self._assignment.environment

    def means_signed_out(self, error: RequestError) -> bool:
        return error.code == _AUTH_REQUIRED or self._client.signed_out

    async def run(self) -> str:
        environment = self.environment()
        command = self._agent.command_line(environment)
        async with AsyncExitStack() as stack:
            try:
                child = await stack.enter_async_context(
                    spawn(command, self._assignment.rights.directory, environment)
                )
            except OSError as error:
                raise DeputizeError(
                    f"{self._agent.title} could not be started: {error}.", self._agent.how_to_install
                ) from error
            self._observer.process_started(child.pid)
            connection = ClientSideConnection(cast(Client, self._client), child.stdin, child.stdout)
            stack.push_async_callback(_close, connection)
            try:
                answer = await self._converse_while_alive(connection, child)
            except RequestError as error:
                raise self._explain(error) from error
            except ValidationError as error:
                raise DeputizeError(
                    f"{self._agent.title} sent a reply that is not valid ACP ({error.title}).",
                    "Update the agent.",
                ) from error
            except ConnectionError as error:
                await child.exits_within(_DYING_SECONDS)
                ending = (
                    "closed its output" if child.exit_code is None else f"exited with code {child.exit_code}"
                )
                raise self._died(f"{ending} before it finished", child) from error
            except TimeoutError as error:
                raise self._died(
                    f"did not answer as an ACP agent in {_START_SECONDS:.0f} s", child
                ) from error
            child.stdin.close()
            await child.exits_within(_LEAVE_SECONDS)
            return answer

    async def _converse_while_alive(self, connection: ClientSideConnection, child: Child) -> str:
        async def hang_up_after_exit() -> None:
            # Something the agent started can hold its output open after it has died.
            await child.exited.wait()
            await asyncio.sleep(_LEAVE_SECONDS)
            await _close(connection)

        watcher = asyncio.create_task(hang_up_after_exit())
        try:
            return await self._converse(connection)
        finally:
            watcher.cancel()

    async def _converse(self, connection: ClientSideConnection) -> str:
        async with asyncio.timeout(_START_SECONDS):
            session = await self._open_session(connection)
            if self.mode:
                await connection.set_session_mode(session_id=session, mode_id=self.mode)
        self._observer.conversation_opened(session)
        self._client.listening = True
        prompt = schema.TextContentBlock(type="text", text=self._assignment.prompt)
        reply = await connection.prompt(session_id=session, prompt=[prompt])
        if usage := reply.usage:
            self._observer.used(Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens))
        if reply.stop_reason in _EARLY_STOPS:
            raise DeputizeError(
                f"{self._agent.title} stopped early: {_EARLY_STOPS[reply.stop_reason]}.",
                f"Its last message:\n{self._client.answer}" if self._client.answer else "",
            )
        return self._client.answer

    async def _open_session(self, connection: ClientSideConnection) -> str:
        hello = await connection.initialize(
            protocol_version=PROTOCOL_VERSION,
            client_info=schema.Implementation(name="deputize", version=__version__),
        )
        where: dict[str, Any] = {"cwd": str(self._assignment.rights.directory), "mcp_servers": []}
        where.update(self.session_meta)
        if earlier := self._assignment.conversation:
            can = hello.agent_capabilities or schema.AgentCapabilities()
            with suppress(RequestError):
                if can.session_capabilities and can.session_capabilities.resume is not None:
                    await connection.resume_session(session_id=earlier, **where)
                    return earlier
                if can.load_session:
                    await connection.load_session(session_id=earlier, **where)
                    return earlier
            self._observer.progressed("The earlier conversation could not be reopened, so this is a new one.")
        return (await connection.new_session(**where)).session_id

    def _explain(self, error: RequestError) -> DeputizeError:
        said = f"{error} {json.dumps(error.data, ensure_ascii=False)}" if error.data else str(error)
        if self.means_signed_out(error):
            return DeputizeError(
                f"{self._agent.title} is not signed in ({said}).", self._agent.how_to_sign_in
            )
        return DeputizeError(f"{self._agent.title} reported an error: {said}")

    def _died(self, how: str, child: Child) -> DeputizeError:
        tail = "\n".join(child.error_tail.decode(errors="replace").strip().splitlines()[-_ERROR_TAIL_LINES:])
        return DeputizeError(
            f"{self._agent.title} {how}.",
            f"Its error output ended:\n{tail}" if tail else "It printed no error.",
        )


async def _close(connection: ClientSideConnection) -> None:
    with suppress(ConnectionError):
        await connection.close()

"""A session over the Agent Client Protocol."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from deputize import __version__
from deputize.agents.acp.dialect import Dialect
from deputize.agents.acp.mentions import defused
from deputize.agents.acp.retries import Retries
from deputize.agents.acp.updates import Updates
from deputize.agents.agent import Agent
from deputize.agents.briefing import AFTER_A_CUT, after_refusals, repository_code
from deputize.agents.errors import GateError, TurnLimitError, is_a_rate_limit
from deputize.agents.events import Alive, Emit, ModelChosen
from deputize.agents.images import Image
from deputize.agents.process import Json
from deputize.agents.records import Account
from deputize.agents.replies import LastReply
from deputize.agents.rpc import Rpc, RpcError
from deputize.agents.session import TOOL_SERVER, Assignment, Gatekeeper, Session
from deputize.agents.speech import text_of
from deputize.errors import DeputizeError
from deputize.policy.actions import Action, Kind
from deputize.records import new_id
from deputize.system.variables import DATA_VARIABLE, SOURCE_HANDLE_VARIABLE
from deputize.text import name_some

_PROTOCOL_VERSION = 1
_AUTH_REQUIRED = -32000
_REPLAY_SILENCE_SECONDS = 0.3
_MOST_REFUSALS = 10
_RECORDING_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 1.0)
_SIGNED_OUT = re.compile(r"\b401\b|unauthori[sz]ed|(invalid|missing) api.?key", re.IGNORECASE)
_EARLY_STOPS = {
    "max_tokens": "it reached its token limit",
    "refusal": "its model declined the task",
    "cancelled": "it cancelled the turn itself",
}


class AcpSession(Session):
    def __init__(
        self, dialect: type[Dialect], agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit
    ) -> None:
        super().__init__(agent, assignment, gate, emit)
        self._dialect = dialect(agent, assignment, self.meter)
        self._offer: Json = {}
        """What it said of the session as it opened it, such as its models."""
        self._prompts: list[asyncio.Task[Json | RpcError]] = []
        """The turn's requests that are not answered yet. A message that steers is one more."""
        self._replayed: list[str] = []
        """What was said to it, as it told that on loading the conversation."""
        self._is_prompt_confirmed = False
        self._notifications = 0
        self._is_signed_out = False
        self._preamble = ""

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Session]:
        await self._ask_about_what_it_does_unasked()
        try:
            async with super().opened():
                yield self
        finally:
            self._dialect.count_the_record()

    async def _ask_about_what_it_does_unasked(self) -> None:
        rights, dialect = self.assignment.rights, self._dialect
        if found := await asyncio.to_thread(repository_code, rights, dialect.runs_from_the_repository):
            await self._ask_first(f"run the repository's hooks in {name_some(found)}", "Approve that")
        if found := await asyncio.to_thread(dialect.barred_imports):
            what = f"send its model {name_some(found)}, which its instruction files mention with an @"
            await self._ask_first(what, "Remove the @")

    async def _ask_first(self, what: str, remedy: str) -> None:
        text, reason = f"Let {self.agent.title} {what}", "It cannot be started otherwise."
        action = Action(f"start {new_id()}", Kind.OTHER, text, escalation=reason)
        if objection := await self.permit(action):
            raise DeputizeError(f"Refused: {text}. {objection}", f"{remedy}, or use another agent.")
        await self.finished(action, None, "", surely_ran=True)

    def flags(self) -> list[str]:
        return self._dialect.flags()

    def environment(self) -> Mapping[str, str]:
        return self._dialect.environment()

    async def _open(self) -> str:
        try:
            session = self._dialect.conversation = await self._open_conversation(with_tools=True)
        except RpcError as error:
            raise self._explain(error) from error
        if mode := self._dialect.mode:
            try:
                await self._rpc.request("session/set_mode", sessionId=session, modeId=mode)
            except RpcError as error:
                raise GateError(self.agent.title, f"it refused the mode {mode} ({error})") from error
        if request := self._dialect.first_request():
            with suppress(RpcError):
                await self._rpc.request(request[0], sessionId=session, **request[1])
        await self._choose_the_model(session)
        self._dialect.begin_counting(is_resumed=self.is_resumed)
        self._preamble = self._dialect.preamble(is_resumed=self.is_resumed)
        return session

    async def _inspect(self) -> Account:
        try:
            await self._open_conversation(with_tools=False)
        except RpcError as error:
            return Account(signed_in=False if self._says_signed_out(error) else None)
        models = list(dict.fromkeys(map(self._dialect.model_name, _models_in(self._offer)[2])))
        return Account(signed_in=self._dialect.opens_only_signed_in or None, models=models or None)

    async def _open_conversation(self, *, with_tools: bool) -> str:
        self._updates = Updates(self, self._dialect)
        if not self._dialect.saves_late:
            self._updates.on_work = self._confirm_the_prompt
        if self.assignment.has_a_fallback and self._dialect.retry_notice:
            self._give_up_on_rate_limits(Retries(self._dialect.retry_notice))
        self._rpc = Rpc(self._process, self._notice, self._answer)
        self._dialect.hello = await self._rpc.request(
            "initialize",
            protocolVersion=_PROTOCOL_VERSION,
            clientCapabilities=self._dialect.client_capabilities,
            clientInfo={"name": "deputize", "version": __version__},
        )
        program, *arguments = self.assignment.tool_server
        # Some agents strip a server's environment, and in a sandbox it has no token to fall back on.
        given, needed = self.assignment.environment, (SOURCE_HANDLE_VARIABLE, DATA_VARIABLE)
        variables = [{"name": name, "value": given[name]} for name in needed if name in given]
        tools = {"name": TOOL_SERVER, "command": program, "args": arguments, "env": variables}
        options = {
            "cwd": str(self.assignment.rights.cwd),
            "mcpServers": [tools] if with_tools and self._dialect.takes_tools() else [],
            **({"_meta": meta} if (meta := self._dialect.session_meta()) else {}),
        }
        if earlier := self.assignment.conversation:
            with suppress(RpcError):
                self.is_resumed = await self._resume(earlier, options)
            if self.is_resumed:
                return earlier
        self._offer = await self._rpc.request("session/new", **options)
        if not isinstance(session := self._offer.get("sessionId"), str):
            raise self._invalid("no session id")
        return session

    async def _resume(self, session: str, options: Json) -> bool:
        """Resume it, or load it, which is slower but replays what was said.

        One that is in doubt and cannot be loaded is given up, since it might get a prompt twice or never.
        """
        able = self._dialect.hello.get("agentCapabilities")
        can_load = isinstance(able, dict) and able.get("loadSession") is True
        match able:
            case {"sessionCapabilities": {"resume": dict()}} if not (
                self.assignment.needs_saved_prompts if can_load else self.assignment.is_in_doubt
            ):
                self._offer = await self._rpc.request("session/resume", sessionId=session, **options)
                return True
        if can_load:
            self._offer = await self._rpc.request("session/load", sessionId=session, **options)
            await self._wait_out_the_replay()
        return can_load

    def saved_prompts(self) -> str:
        return "".join(self._replayed)

    def _confirm_the_prompt(self) -> None:
        """Take its model's first work for the confirmation that ACP lacks."""
        if not self._is_prompt_confirmed:
            self._is_prompt_confirmed = True
            self.took_up()

    async def _choose_the_model(self, session: str) -> None:
        option, current, offered = _models_in(self._offer)
        wanted = self._dialect.model
        if wanted and wanted != current and current and not self._dialect.model_flag:
            try:
                if option:
                    choice = {"configId": option, "value": wanted}
                    await self._rpc.request("session/set_config_option", sessionId=session, **choice)
                else:
                    await self._rpc.request("session/set_model", sessionId=session, modelId=wanted)
            except RpcError as error:
                cause = f"{self.agent.title} refused the model {wanted} ({error})."
                raise DeputizeError(cause, f"It offers {name_some(offered)}.") from error
        if current and (name := wanted or self._dialect.model_name(current)) != "auto":
            self.emit(ModelChosen(name))

    async def _wait_out_the_replay(self) -> None:
        """Wait for silence, since Gemini answers `session/load` before it has finished replaying."""
        seen = -1
        while seen != self._notifications:
            seen = self._notifications
            await asyncio.sleep(_REPLAY_SILENCE_SECONDS)

    async def _take_turn(self, text: str, images: Sequence[Image]) -> None:
        """Prompt it, and once more if it takes a reply that was cut off for a finished one."""
        self._is_prompt_confirmed = False
        for words, pictures in ((text, images), (AFTER_A_CUT, ())):
            earlier = await asyncio.to_thread(self._dialect.last_reply)
            stop = await self._prompt_past_refusals(words, pictures)
            reply = await self._reply_after(earlier)
            self._check(stop, reply)
            while self._unheard:  # It has answered each of them.
                self.took_up()
            if not reply.is_cut:
                return
            self.speech.end_message()
        raise self._stopped_early("max_tokens")

    async def _reply_after(self, earlier: LastReply | None) -> LastReply:
        """Read the agent's records, which it may write a moment after it has answered."""
        is_due = self.speech.is_open or self._dialect.records_its_failures
        for pause in (0, *(_RECORDING_PAUSES if is_due else ())):
            await asyncio.sleep(pause)
            reply = await asyncio.to_thread(self._dialect.last_reply)
            if reply and (reply != earlier or reply.record is None):
                if reply.model:
                    self.emit(ModelChosen(reply.model))
                return reply
        return LastReply()

    async def _prompt_past_refusals(self, text: str, images: Sequence[Image]) -> object:
        """Prompt it, and again whenever it stops at a refusal, whose reason ACP cannot carry."""
        for _ in range(_MOST_REFUSALS + 1):
            self._send_prompt(text, images)
            stop = await self._wait_for_the_stop()
            refusals, self._updates.refusals = self._updates.refusals, []
            if not refusals or stop not in ("end_turn", "cancelled"):
                return stop
            text, images = after_refusals(refusals), ()
        raise DeputizeError(
            f"{self.agent.title} was refused {_MOST_REFUSALS + 1} times, and its task is unfinished.",
            "See `refused`, then change the brief or widen the task's rights.",
        )

    async def _steer(self, text: str, images: Sequence[Image]) -> bool:
        if not self._prompts or not self._dialect.steers_by_prompting():
            return False
        self._send_prompt(text, images)
        return True

    def _send_prompt(self, text: str, images: Sequence[Image]) -> None:
        match self._dialect.hello.get("agentCapabilities"):
            case {"promptCapabilities": {"image": True}}:
                pass
            case _ if images:
                raise DeputizeError(f"{self.agent.title} takes no images.", "Use another agent.")
        whole, self._preamble = self._preamble + text, ""

        async def request() -> Json | RpcError:
            words = {"type": "text", "text": await asyncio.to_thread(defused, whole, self.assignment.rights)}
            blocks = [words, *({"type": "image", "mimeType": i.media_type, "data": i.data} for i in images)]
            try:
                return await self._rpc.request("session/prompt", sessionId=self.conversation, prompt=blocks)
            except RpcError as error:
                return error

        self._prompts.append(self.in_background(request()))

    async def _wait_for_the_stop(self) -> object:
        stop = None
        while self._prompts:
            reply = await self._process.wait(self._prompts[0])
            del self._prompts[0]
            self._dialect.count_turn(None if isinstance(reply, RpcError) else reply.get("usage"))
            if isinstance(reply, RpcError):
                self._prompts.clear()
                raise self._explain(reply) from reply
            stop = reply.get("stopReason")
        return stop

    def _check(self, stop: object, reply: LastReply) -> None:
        if not isinstance(stop, str):
            raise self._invalid("no stop reason")
        if said := reply.error or self._dialect.failure(has_answered=self.speech.is_open):
            raise self._explain(RpcError(said))
        if stop == "max_turn_requests":
            raise TurnLimitError
        if stop in _EARLY_STOPS:
            raise self._stopped_early(stop)

    def _stopped_early(self, stop: str) -> DeputizeError:
        return DeputizeError(
            f"{self.agent.title} stopped early: {_EARLY_STOPS[stop]}.",
            f"Its last message:\n{self.speech.latest}" if self.speech.latest else "",
        )

    async def _notice(self, method: str, params: Json) -> None:
        self._notifications += 1
        if isinstance(update := params.get("update"), dict):
            self._dialect.count_update(update, is_replay=not self.conversation)
            if update.get("sessionUpdate") == "user_message_chunk" and not self.conversation:
                self._replayed.append(text_of(update.get("content")))
        if not isinstance(update, dict) or update.get("sessionUpdate") == "session_info_update":
            self._updates.on_aside(f"{method} {json.dumps(params)}")
        if method.endswith("auth/status_update"):
            self._is_signed_out = params.get("state") == "unauthenticated"
        elif self.is_in_a_turn and update:  # Loading a conversation replays it.
            self.emit(Alive())
            if method == "session/update":
                await self._updates.follow(params)

    async def _answer(self, method: str, params: Json) -> Json | None:
        if not self.is_in_a_turn and method == "session/request_permission":
            return None
        if method == "session/request_permission":
            return await self._updates.answer_permission(params)
        if call := self._dialect.worker_tool_in(params):
            self.use_worker_tool(*call)
        return await self._dialect.answer(method, params, self._updates)

    def _give_up_on_rate_limits(self, retries: Retries) -> None:
        def hear(output: str) -> None:
            if said := retries.hear(output):
                self._process.fail(self.agent.rate_limited(said))

        self._updates.on_aside, self._updates.on_call = hear, retries.reset
        self._process.child.on_error_output = lambda output: hear(output.decode(errors="replace"))

    def _invalid(self, what: str) -> DeputizeError:
        cause = f"{self.agent.title} sent a reply that is not valid ACP ({what})."
        return DeputizeError(cause, "Update the agent.")

    def _says_signed_out(self, error: RpcError) -> bool:
        said = f"{error} {error.data}"
        is_marked = error.code in (_AUTH_REQUIRED, 401) or self._is_signed_out
        return is_marked or (bool(_SIGNED_OUT.search(said)) and not is_a_rate_limit(said))

    def _explain(self, error: RpcError) -> DeputizeError:
        said = f"{error} {json.dumps(error.data, ensure_ascii=False)}" if error.data else str(error)
        if self._says_signed_out(error):
            return self.agent.signed_out(said)
        return self.agent.reported(f"429 {said}" if error.code == 429 else said)


def _models_in(offer: Json) -> tuple[str | None, str | None, list[str]]:
    """Give the id of the option that chooses the model, if any, the model now, and all the models."""
    with suppress(LookupError, TypeError, AttributeError):
        for option in offer.get("configOptions") or []:
            if "model" in (option["id"], option.get("category")):
                choices = [each for group in option["options"] for each in group.get("options", [group])]
                return option["id"], option["currentValue"], [each["value"] for each in choices]
        models = offer["models"]
        return None, models["currentModelId"], [each["modelId"] for each in models["availableModels"]]
    return None, None, []

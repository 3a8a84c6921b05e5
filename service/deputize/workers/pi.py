"""Pi, in its RPC mode, with `pi_gate.js` loaded."""

import asyncio
import json
import re
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from deputize.errors import DeputizeError
from deputize.policy.rights import Shell
from deputize.system.keys import PROVIDERS, UNSET_KEYS
from deputize.system.places import Places
from deputize.system.spawn import Child
from deputize.workers.base import Action, Agent, Assignment, GateError, Kind, Observer, TurnLimitError
from deputize.workers.briefing import FLAGGED, FORGOTTEN, QUESTION_RAISED, standing_orders
from deputize.workers.process import START_SECONDS, Json, fit_answer, messages, send, started
from deputize.workers.records import Gating, Usage

DEFAULT_MODEL = "deepseek/deepseek-v4-pro"
_GATE = Path(__file__).with_name("pi_gate.js")
_KINDS = {
    **dict.fromkeys(("bash", "powershell"), Kind.COMMAND),
    **dict.fromkeys(("edit", "write"), Kind.WRITE),
    **dict.fromkeys(("grep", "find", "ls"), Kind.SEARCH),
    **dict.fromkeys(("worker_raise_question", "worker_flag_result"), Kind.HARMLESS),
    "read": Kind.READ,
}
_SIGNED_OUT = re.compile(r"\b401\b|API key|/login", re.IGNORECASE)


class PiWorker:
    def __init__(self, agent: Agent, assignment: Assignment, observer: Observer) -> None:
        self._agent = agent
        self._assignment = assignment
        self._observer = observer
        self._actions: dict[str, Action] = {}
        self._last_message: Json = {}

    async def run(self) -> str:
        assignment = self._assignment
        session = assignment.conversation or str(uuid.uuid4())
        flags = [
            *("--session-id", session, "--no-approve", "--no-mcp", "--extension", str(_GATE)),
            *("--append-system-prompt", assignment.file("orders.md", standing_orders(assignment.rights))),
            *(["--model", model] if (model := self._model()) else []),
            *(["--thinking", self._agent.effort] if self._agent.effort else []),
        ]
        async with started(self._agent, assignment, self._observer, flags, assignment.environment) as child:
            incoming = messages(child)
            async with asyncio.timeout(START_SECONDS):
                if "deputize-gate" not in json.dumps(await self._request(child, incoming, "get_commands")):
                    raise GateError(self._agent.title, "our extension did not load")
                remembers = (await self._request(child, incoming, "get_state")).get("messageCount")
            if assignment.conversation and not remembers:
                self._observer.progressed(FORGOTTEN)
            self._observer.conversation_opened(session)
            prompt = assignment.prompt if remembers else assignment.prompt_if_forgotten
            # A leading slash would run one of Pi's own commands.
            await self._request(child, incoming, "prompt", message=re.sub("^/", " /", prompt))
            async for message in incoming:
                if message.get("type") == "agent_settled":
                    break
                await self._handle(child, message)
            return self._answer()

    def _model(self) -> str | None:
        """DeepSeek, unless there is no key for it and the user has chosen another."""
        environment = self._assignment.environment
        if self._agent.model or environment.get(PROVIDERS["deepseek"]):
            return self._agent.model or DEFAULT_MODEL
        places = Places(environment)
        settings = places.folder("PI_CODING_AGENT_DIR", places.home / ".pi" / "agent") / "settings.json"
        with suppress(OSError):
            if b'"defaultModel"' in settings.read_bytes():
                return None
        return DEFAULT_MODEL

    async def _request(
        self, child: Child, incoming: AsyncIterator[Json], command: str, **fields: str
    ) -> Json:
        send(child, {"type": command, **fields})
        while (reply := await anext(incoming)).get("type") != "response":
            await self._handle(child, reply)
        if not reply.get("success"):
            raise self._explain(str(reply.get("error")))
        return reply.get("data") or {}

    async def _handle(self, child: Child, message: Json) -> None:
        self._observer.active()
        match message:
            case {"type": "extension_ui_request", "title": "deputize", "placeholder": question}:
                answer = json.dumps(await self._answer_the_gate(json.loads(question)))
                send(child, {"type": "extension_ui_response", "id": message["id"], "value": answer})
            case {"type": "extension_ui_request", "id": dialog}:  # The user's extensions have nobody to ask.
                send(child, {"type": "extension_ui_response", "id": dialog, "cancelled": True})
            case {"type": "tool_execution_end", "toolCallId": call, "toolName": name}:
                action = self._actions.pop(call, Action(call, _KINDS.get(name, Kind.OTHER), name))
                failed = bool(message.get("isError"))
                self._observer.gate.finished(action, int(failed), surely_ran=not failed)
            case {"type": "message_end", "message": {"role": "assistant"}}:
                self._hear(message["message"])

    async def _answer_the_gate(self, question: Json) -> Json:
        given = question.get("input") or {}
        match question["topic"]:
            case "turn" if not self._observer.gate.turn_began():
                raise TurnLimitError
            case "call":
                action = self._actions[question["id"]] = _as_action(question["id"], question["name"], given)
                prefix = UNSET_KEYS if question["name"] == "bash" else ""
                return {"objection": await self._observer.gate.permit(action), "prefix": prefix}
            case "worker_raise_question":
                self._observer.raise_question(
                    given["question"], given.get("whyBlocked"), given.get("whatIsNeeded")
                )
                return {"text": QUESTION_RAISED}
            case "worker_flag_result":
                self._observer.flag_result(given["reason"])
                return {"text": FLAGGED}
        return {}

    def _hear(self, said: Json) -> None:
        self._last_message, usage = said, said.get("usage") or {}
        self._observer.used(
            Usage(
                input_tokens=sum(usage.get(key, 0) for key in ("input", "cacheRead", "cacheWrite")),
                output_tokens=usage.get("output"),
                cost_usd=usage.get("cost", {}).get("total") or None,
            )
        )
        if said.get("stopReason") == "toolUse" and (text := _text_of(said)):
            self._observer.progressed(text)

    def _answer(self) -> str:
        said = self._last_message
        if said.get("stopReason") != "stop":
            raise self._explain(said.get("errorMessage") or f"its turn ended with {said.get('stopReason')}")
        return fit_answer(_text_of(said))

    def _explain(self, said: str) -> DeputizeError:
        if _SIGNED_OUT.search(said):
            return self._agent.signed_out(said.partition("\n")[0])
        return self._agent.reported(said)


def _text_of(said: Json) -> str:
    return "".join(part.get("text", "") for part in said.get("content", []) if part.get("type") == "text")


def _as_action(call: str, name: str, given: dict[str, Any]) -> Action:
    kind = _KINDS.get(name, Kind.OTHER)
    if kind is Kind.COMMAND:
        return Action(call, kind, str(given.get("command")), shell=Shell(name))
    # Pi drops the @ with which people mention a file.
    paths = (str(given["path"]).removeprefix("@"),) if "path" in given else ()
    return Action(call, kind, " ".join([name, *paths]), paths, glob=given.get("glob"))


PI = Agent(
    "pi",
    "Pi",
    PiWorker,
    Gating.FULL,
    "Our extension holds every tool call.",
    command="pi",
    args=("--mode", "rpc"),
    takes_a_model=True,
    efforts=("minimal", "low", "medium", "high", "xhigh"),
    provider="deepseek",
    counts_its_turns=True,
    package="@earendil-works/pi-coding-agent",
    needs=("node", "bash"),
    sign_in=("pi",),
)

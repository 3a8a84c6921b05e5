"""Pi, in its RPC mode, with `pi_gate.js` loaded."""

import asyncio
import json
import re
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from deputize.agents.agent import Agent
from deputize.agents.briefing import FLAGGED, QUESTION_RAISED, standing_orders
from deputize.agents.errors import GateError, TurnLimitError
from deputize.agents.events import Alive, Asked, Emit, Flagged, Used
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.registry import PI_DEFAULT_MODEL
from deputize.agents.rpc import Replies
from deputize.agents.session import Assignment, Gatekeeper, Session
from deputize.agents.speech import text_of
from deputize.errors import DeputizeError
from deputize.policy.actions import Action, Kind
from deputize.policy.rights import Shell
from deputize.system.keys import PROVIDERS, UNSET_KEYS
from deputize.system.places import Places

_GATE = Path(__file__).with_name("pi_gate.js")
_KINDS = {
    **dict.fromkeys(("bash", "powershell"), Kind.COMMAND),
    **dict.fromkeys(("edit", "write"), Kind.WRITE),
    **dict.fromkeys(("grep", "find", "ls"), Kind.SEARCH),
    **dict.fromkeys(("worker_raise_question", "worker_flag_result"), Kind.HARMLESS),
    "read": Kind.READ,
}
_SIGNED_OUT = re.compile(r"\b401\b|API key|/login", re.IGNORECASE)


class PiSession(Session):
    def __init__(self, agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit) -> None:
        super().__init__(agent, assignment, gate, emit)
        self._id = assignment.conversation or str(uuid.uuid4())
        self._actions: dict[str, Action] = {}
        self._last_message: Json = {}
        self._replies = Replies()
        self._settled: asyncio.Future[None] | None = None

    def flags(self) -> list[str]:
        orders = self.assignment.file("orders.md", standing_orders(self.assignment.rights))
        return [
            *("--session-id", self._id, "--no-approve", "--no-mcp", "--extension", str(_GATE)),
            *("--append-system-prompt", orders),
            *(["--model", model] if (model := self._model()) else []),
            *(["--thinking", self.agent.effort] if self.agent.effort else []),
        ]

    async def _open(self) -> str:
        self._process.listen(self._handle)
        if "deputize-gate" not in json.dumps(await self._request("get_commands")):
            raise GateError(self.agent.title, "our extension did not load")
        self.is_resumed = bool((await self._request("get_state")).get("messageCount"))
        return self._id

    async def _take_turn(self, text: str) -> None:
        self._settled = asyncio.get_running_loop().create_future()
        # A leading slash would run one of Pi's own commands.
        await self._request("prompt", message=re.sub("^/", " /", text))
        await self._process.wait(self._settled)
        said = self._last_message
        if said.get("stopReason") != "stop":
            raise self._explain(said.get("errorMessage") or f"its turn ended with {said.get('stopReason')}")

    async def _interrupt(self) -> None:
        await self._request("abort")

    def _model(self) -> str | None:
        """DeepSeek, unless there is no key for it and the user has chosen another."""
        environment = self.assignment.environment
        if self.agent.model or environment.get(PROVIDERS["deepseek"]):
            return self.agent.model or PI_DEFAULT_MODEL
        places = Places(environment)
        settings = places.folder("PI_CODING_AGENT_DIR", places.home / ".pi" / "agent") / "settings.json"
        with suppress(OSError):
            if b'"defaultModel"' in settings.read_bytes():
                return None
        return PI_DEFAULT_MODEL

    async def _request(self, command: str, **fields: object) -> Json:
        request_id, replied = self._replies.expect()
        self._process.send({"type": command, "id": request_id, **fields})
        if not (reply := await self._process.wait(replied)).get("success"):
            raise self._explain(str(reply.get("error")))
        return reply.get("data") or {}

    async def _handle(self, message: Json) -> None:
        self.emit(Alive())
        match message:
            case {"type": "response"}:
                self._replies.deliver(message.get("id"), message)
            case {"type": "agent_settled"} if self._settled and not self._settled.done():
                self._settled.set_result(None)
            case {"type": "extension_ui_request", "title": "deputize", "placeholder": question}:
                self._process.in_background(self._reply_to_the_gate(message["id"], json.loads(question)))
            case {"type": "extension_ui_request", "id": dialog}:  # The user's extensions have nobody to ask.
                self._process.send({"type": "extension_ui_response", "id": dialog, "cancelled": True})
            case {"type": "tool_execution_end", "toolCallId": call, "toolName": name}:
                action = self._actions.pop(call, Action(call, _KINDS.get(name, Kind.OTHER), name))
                failed, output = bool(message.get("isError")), text_of(message.get("result"))
                await self.finished(action, int(failed), output, surely_ran=not failed)
            case {"type": "message_end", "message": {"role": "assistant"}}:
                self._hear(message["message"])

    async def _reply_to_the_gate(self, dialog: str, question: Json) -> None:
        answer = json.dumps(await self._answer_the_gate(question))
        self._process.send({"type": "extension_ui_response", "id": dialog, "value": answer})

    async def _answer_the_gate(self, question: Json) -> Json:
        given = question.get("input") or {}
        match question["topic"]:
            case "turn" if not self.gate.turn_began():
                raise TurnLimitError
            case "call":
                action = self._actions[question["id"]] = _as_action(question["id"], question["name"], given)
                prefix = UNSET_KEYS if question["name"] == "bash" else ""
                return {"objection": await self.permit(action), "prefix": prefix}
            case "worker_raise_question":
                self.emit(Asked(given["question"], given.get("whyBlocked"), given.get("whatIsNeeded")))
                return {"text": QUESTION_RAISED}
            case "worker_flag_result":
                self.emit(Flagged(given["reason"]))
                return {"text": FLAGGED}
        return {}

    def _hear(self, said: Json) -> None:
        self._last_message, usage = said, said.get("usage") or {}
        self.emit(
            Used(
                Usage(
                    input_tokens=sum(usage.get(key, 0) for key in ("input", "cacheRead", "cacheWrite")),
                    output_tokens=usage.get("output"),
                    cost_usd=usage.get("cost", {}).get("total") or None,
                )
            )
        )
        self.speech.say(text_of(said))

    def _explain(self, said: str) -> DeputizeError:
        if _SIGNED_OUT.search(said):
            return self.agent.signed_out(said.partition("\n")[0])
        return self.agent.reported(said)


def _as_action(call: str, name: str, given: dict[str, Any]) -> Action:
    kind = _KINDS.get(name, Kind.OTHER)
    if kind is Kind.COMMAND:
        return Action(call, kind, str(given.get("command")), shell=Shell(name))
    # Pi drops the @ with which people mention a file.
    paths = (str(given["path"]).removeprefix("@"),) if "path" in given else ()
    return Action(call, kind, " ".join([name, *paths]), paths, glob=given.get("glob"))

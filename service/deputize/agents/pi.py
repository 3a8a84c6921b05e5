"""Pi, in its RPC mode, with `pi_gate.mjs` loaded."""

import asyncio
import json
import re
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from deputize.agents.agent import Agent
from deputize.agents.briefing import WORKER_TOOLS, project_notes, skill_folders, standing_orders
from deputize.agents.errors import GateError, TurnLimitError, is_a_rate_limit
from deputize.agents.events import Alive, Emit, ModelChosen, Unpriced
from deputize.agents.images import Image
from deputize.agents.process import Json
from deputize.agents.records import Account, Usage
from deputize.agents.registry import PI_DEFAULT_MODEL
from deputize.agents.replies import newest_first
from deputize.agents.rpc import Replies
from deputize.agents.searches import with_its_query
from deputize.agents.session import Assignment, Gatekeeper, Session
from deputize.agents.speech import text_of
from deputize.errors import DeputizeError
from deputize.policy.actions import Action, Kind
from deputize.policy.rights import Shell
from deputize.system.keys import PROVIDERS
from deputize.system.places import Places

_GATE = Path(__file__).with_name("pi_gate.mjs")
"""Under any other suffix, Pi would load a compiler for it at each start."""
_KINDS = {
    **dict.fromkeys(("bash", "powershell"), Kind.COMMAND),
    **dict.fromkeys(("edit", "write"), Kind.WRITE),
    **dict.fromkeys(("grep", "find", "ls"), Kind.SEARCH),
    **dict.fromkeys(WORKER_TOOLS, Kind.HARMLESS),
    "read": Kind.READ,
}
_EXIT_CODE = re.compile(r"exited with code (\d+)\s*$")
_OVERFLOW = re.compile(r"Full output: (.+[\\/]pi-\w+-[0-9a-f]{16}\.log)\]")
_SIGNED_OUT = re.compile(r"\b401\b|API key|/login", re.IGNORECASE)


class PiSession(Session):
    def __init__(self, agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit) -> None:
        super().__init__(agent, assignment, gate, emit)
        self._id = assignment.conversation or str(uuid.uuid4())
        self._actions: dict[str, Action] = {}
        self._last_message: Json = {}
        self._replies = Replies()
        self._settled: asyncio.Future[None] | None = None
        self._is_behind = False
        """Late messages still wait for their turns, and a new one must not overtake them."""
        self._steered: dict[str, Sequence[Image]] = {}
        places = Places(assignment.environment)
        self._home = _home_in(places)
        self._folder = session_folder(assignment.state, assignment.conversation, assignment.environment)
        packages = (self._home / name for name in ("git", "npm"))
        self._readable = [*skill_folders(self._home, places.home / ".agents"), *packages]

    def flags(self) -> list[str]:
        rights = self.assignment.rights
        orders = f"{standing_orders(rights)}\n\n{project_notes(rights, (), skills=('.agents', '.pi'))}"
        return [
            *("--session-id", self._id, "--session-dir", str(self._folder)),
            *("--no-approve", "--no-mcp", "--extension", str(_GATE)),
            *("--append-system-prompt", self.assignment.file("orders.md", orders)),
            *(["--model", model] if (model := self._model()) else []),
            *(["--thinking", self.agent.effort] if self.agent.effort else []),
        ]

    def environment(self) -> Mapping[str, str]:
        return {
            # Otherwise it compiles itself afresh into each task's own temporary folder.
            "NODE_COMPILE_CACHE": str(self.assignment.state / "pi-cache"),
            **super().environment(),
            "DEPUTIZE_WORKER_TOOLS": json.dumps(WORKER_TOOLS),
        }

    async def _open(self) -> str:
        self._process.listen(self._handle)
        if "deputize-gate" not in json.dumps(await self._request("get_commands")):
            raise GateError(self.agent.title, "our extension did not load")
        state = await self._request("get_state")
        self.is_resumed = bool(state.get("messageCount"))
        if state.get("model"):
            self.emit(ModelChosen(_name_of(state["model"])))
        return self._id

    async def _inspect(self) -> Account:
        self._process.listen(self._handle)
        # It lists only the models that it has a key or a login for.
        models = [_name_of(model) for model in (await self._request("get_available_models"))["models"]]
        chosen = (await self._request("get_state")).get("model") or {}
        return Account(
            signed_in=any(name.startswith(f"{chosen.get('provider')}/") for name in models), models=models
        )

    def saved_prompts(self) -> str:
        records = newest_first(self._folder.glob(f"*_{self._id}.jsonl"))
        said = (each.get("message") or {} for each in records)
        return "".join(text_of(each) for each in said if each.get("role") == "user")

    async def _take_turn(self, text: str, images: Sequence[Image]) -> None:
        prompts = [(text, images)]
        while prompts:
            (text, images), self._is_behind = prompts.pop(0), bool(prompts)
            self._settled = asyncio.get_running_loop().create_future()
            await self._request("prompt", **_message(text, images))
            await self._process.wait(self._settled)
            # It accepts a message that comes too late for the turn, and then leaves it lying.
            late = (await self._request("clear_queue")).get("steering", []) if self._steered else []
            if (said := self._last_message).get("stopReason") != "stop":
                raise self._explain(
                    said.get("errorMessage") or f"its turn ended with {said.get('stopReason')}"
                )
            prompts += [(each, self._steered.get(each, ())) for each in late]
            self._steered.clear()

    async def _steer(self, text: str, images: Sequence[Image]) -> bool:
        if self._settled is None or self._settled.done() or self._is_behind:
            return False
        self._steered[text] = images
        await self._request("steer", **_message(text, images))
        return True

    def _model(self) -> str | None:
        """DeepSeek, unless there is no key for it and the user has chosen another."""
        environment = self.assignment.environment
        if self.agent.model or environment.get(PROVIDERS["deepseek"]):
            return self.agent.model or PI_DEFAULT_MODEL
        with suppress(OSError):
            if b'"defaultModel"' in (self._home / "settings.json").read_bytes():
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
                self._readable += map(Path, _OVERFLOW.findall(output)[-1:])
                told = _EXIT_CODE.search(output) if failed else None
                await self.finished(
                    action, int(told[1]) if told else int(failed), output, surely_ran=not failed
                )
            case {"type": "message_end", "message": {"role": "user"}}:
                self.took_up()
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
                action = _as_action(question["id"], question["name"], given)
                action = self._actions[action.id] = replace(action, readable=tuple(self._readable))
                prefix = self.assignment.hiding_script if question["name"] == "bash" else ""
                return {"objection": await self.permit(action), "prefix": prefix}
            case "result":
                return {"texts": [self.assignment.mask(question["id"], text) for text in question["texts"]]}
            case name if name in WORKER_TOOLS:
                return {"text": self.use_worker_tool(name, given)}
        return {}

    def _hear(self, said: Json) -> None:
        self._last_message, usage = said, said.get("usage") or {}
        self.meter.add(
            Usage(
                input_tokens=sum(usage.get(key, 0) for key in ("input", "cacheRead", "cacheWrite")),
                cached_tokens=usage.get("cacheRead"),
                output_tokens=usage.get("output"),
                cost_usd=usage.get("cost", {}).get("total") or None,
            )
        )
        if usage.get("output") and not usage.get("cost", {}).get("total"):
            self.emit(Unpriced())
        self.speech.say(text_of(said))

    def _explain(self, said: str) -> DeputizeError:
        if _SIGNED_OUT.search(said) and not is_a_rate_limit(said):
            return self.agent.signed_out(said.partition("\n")[0])
        return self.agent.reported(said)


def session_folder(state: Path, conversation: str | None, environment: Mapping[str, str]) -> Path:
    """Keep conversations apart from the user's, where `pi --continue` looks. One begun there stays there."""
    ours, name = state / "pi", f"*_{conversation}.jsonl"
    if conversation is None or any(ours.glob(name)):
        return ours
    places = Places(environment)
    theirs = places.folder("PI_CODING_AGENT_SESSION_DIR", _home_in(places) / "sessions")
    return next((file.parent for file in theirs.rglob(name)), ours)


def _home_in(places: Places) -> Path:
    return places.folder("PI_CODING_AGENT_DIR", places.home / ".pi" / "agent")


def _name_of(model: Json) -> str:
    return f"{model.get('provider')}/{model.get('id')}"


def _message(text: str, images: Sequence[Image]) -> Json:
    pictures = [{"type": "image", "data": each.data, "mimeType": each.media_type} for each in images]
    return {"message": re.sub("^/", " /", text), "images": pictures}  # A slash would run a command of Pi's.


def _as_action(call: str, name: str, given: dict[str, Any]) -> Action:
    kind = _KINDS.get(name, Kind.OTHER)
    if kind is Kind.COMMAND:
        return Action(call, kind, str(given.get("command")), shell=Shell(name))
    # Pi drops the @ with which people mention a file.
    paths = (str(given["path"]).removeprefix("@"),) if "path" in given else ()
    return with_its_query(Action(call, kind, " ".join([name, *paths]), paths, given.get("glob")), name, given)

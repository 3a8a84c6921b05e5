"""Codex, through its app-server. Its ACP adapter has no mode that asks before each command.

There are two gates: its approval requests, and a hook for what those miss (the user's allow rules, images,
MCP tools). The hook calls a tool of our own MCP server, so it needs no shell.
"""

import asyncio
import json
import re
import shlex
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from deputize import __version__
from deputize.agents import codex_setup
from deputize.agents.agent import Agent
from deputize.agents.briefing import skill_folders
from deputize.agents.errors import GateError
from deputize.agents.events import Alive, Asked, Emit, Flagged, ModelChosen, Refused
from deputize.agents.images import Image
from deputize.agents.process import Json, started
from deputize.agents.records import Account, Quota, Refusal, Usage
from deputize.agents.replies import newest_first
from deputize.agents.rpc import Rpc, RpcError
from deputize.agents.session import TOOL_SERVER, Assignment, Gatekeeper, Session
from deputize.agents.speech import text_of
from deputize.errors import DeputizeError
from deputize.policy.actions import Action, Kind
from deputize.policy.rights import Shell
from deputize.system.places import Places
from deputize.system.processes import has_exited
from deputize.system.redaction import MASK

_SANDBOX_SIGN = re.compile("Read-only file system|Operation not permitted|EROFS|sandbox", re.IGNORECASE)
_LIMITED = re.compile(
    r"(usage|Spend|rate)LimitExceeded|serverOverloaded|(flex|Capacity)Unavailable|Code\W+(402|429|529)"
)
_SIGNED_OUT = re.compile(r"\b401\b|unauthorized|Missing environment variable|sign in again", re.IGNORECASE)
_ARCHIVE_SECONDS = 15.0
_ESCALATION = "It would run outside Codex's own sandbox."
_NOT_IN_CMD = "Secrets cannot be masked in that shell. Leave out `shell`, and use `cmd /c` if you need it."


def _before_a_tool(**verdict: object) -> str:
    return json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}})


class CodexSession(Session):
    def __init__(self, agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit) -> None:
        super().__init__(agent, assignment, gate, emit)
        places = Places(assignment.environment)
        home = places.folder("CODEX_HOME", places.home / ".codex")
        self._readable = (
            *skill_folders(home, places.home / ".agents"),
            home / "plugins" / "cache",
        )
        self._binary: psutil.Process | None = None
        """Its own process, below npm's wrapper or the user's."""
        self._rollout: Path | None = None
        self._actions: dict[str, Action] = {}
        self._unmasked: Counter[str] = Counter()
        """By call, the secrets that it printed and our hook did not see, as when Codex read them early."""
        self._filtered: dict[str, tuple[str, Path]] = {}
        """By the script that Codex was given instead: the model's, and the file for the filter's command."""
        self._turn_id: str | None = None
        self._turn: asyncio.Future[Json] | None = None
        self._asides: list[str] = []
        """What it has sent for the user's attention in this turn, other than questions."""

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Session]:
        is_closed, archiving = asyncio.Event(), None
        try:
            async with super().opened():
                archiving = asyncio.create_task(self._archive(is_closed, *self._without_a_wrapper()))
                yield self
        finally:
            is_closed.set()
            if archiving:
                with suppress(TimeoutError):
                    await asyncio.wait_for(archiving, _ARCHIVE_SECONDS)

    def _without_a_wrapper(self) -> tuple[Agent, Mapping[str, str]]:
        """Say how to start its binary as its wrapper did, which takes half the time."""
        with suppress(psutil.Error):
            if (binary := self._binary) and not has_exited(binary):
                return replace(
                    self.agent, command=binary.exe(), args=(*binary.cmdline()[1:],)
                ), binary.environ()
        return self.agent, self.environment()

    async def _archive(self, is_closed: asyncio.Event, agent: Agent, environment: Mapping[str, str]) -> None:
        """Archive the thread, or `codex resume --last` would take it for the user's last one.

        The worker's own process would need 2 s for it. A second one stands by, so that the task's end does
        not wait for its start.
        """
        launcher, cwd = self.assignment.launcher.aside(), self.assignment.rights.cwd
        with suppress(DeputizeError, RpcError):
            async with started(agent, launcher, [], cwd, environment) as process:
                await _shake_hands(rpc := Rpc(process, _ignore, _ignore))
                await is_closed.wait()
                await rpc.request("thread/archive", threadId=self.conversation)

    async def _leave(self) -> None:
        """End it at once. It has saved the turn, and would spend 2 s on closing our MCP server."""
        if self._binary:
            with suppress(psutil.Error):
                self._binary.kill()

    def flags(self) -> list[str]:
        return codex_setup.FLAGS

    async def _open(self) -> str:
        try:
            await self._connect()
            if not await self._is_signed_in():
                raise self.agent.signed_out("it has no account")
            finding = asyncio.to_thread(_binary_below, self._process.child.pid)
            thread, self._binary = await asyncio.gather(self._open_thread(), finding)
            return thread
        except RpcError as error:
            raise self._explain({"message": str(error)}) from error

    async def _connect(self) -> None:
        self._rpc = Rpc(self._process, self._notice, self._decide)
        await _shake_hands(self._rpc)

    async def _is_signed_in(self) -> bool:
        account = await self._rpc.request("account/read")
        return bool(account.get("account")) or not account.get("requiresOpenaiAuth")

    async def _inspect(self) -> Account:
        is_signed_in, models = None, []
        with suppress(RpcError):  # Only a subscription has limits to read.
            await self._connect()
            is_signed_in = await self._is_signed_in()
            models = [model["model"] for model in (await self._rpc.request("model/list"))["data"]]
            self._note_limits((await self._rpc.request("account/rateLimits/read"))["rateLimits"])
        return Account(signed_in=is_signed_in, models=models)

    async def _open_thread(self) -> str:
        rpc = self._rpc
        listed, config = await asyncio.gather(rpc.request("hooks/list"), rpc.request("config/read"))
        hooks = [
            hook for entry in listed["data"] for hook in entry["hooks"] if hook.get("server") == TOOL_SERVER
        ]
        if not hooks:
            raise GateError(self.agent.title, "it did not take our hook")
        options = codex_setup.thread_options(self.agent, self.assignment, config["config"], hooks)
        opened = None
        if earlier := self.assignment.conversation:
            with suppress(RpcError):
                await rpc.request("thread/unarchive", threadId=earlier)
            with suppress(RpcError):
                opened = await rpc.request("thread/resume", threadId=earlier, excludeTurns=True, **options)
        self.is_resumed = opened is not None
        try:
            opened = opened or await rpc.request("thread/start", **options)
        except RpcError as error:
            raise GateError(self.agent.title, f"it refused our settings ({error})") from error
        if (opened.get("approvalPolicy"), opened.get("approvalsReviewer")) != ("untrusted", "user"):
            raise GateError(self.agent.title, "it would not ask before each command")
        self._rollout = Path(path) if (path := opened["thread"].get("path")) else None
        self.emit(ModelChosen(opened["model"]))
        return str(opened["thread"]["id"])

    def saved_prompts(self) -> str:
        said = (each.get("payload") or {} for each in newest_first(filter(None, [self._rollout])))
        return json.dumps([each for each in said if each.get("role") == "user"])

    async def _take_turn(self, text: str, images: Sequence[Image]) -> None:
        self._turn, self._turn_id, self._asides = asyncio.get_running_loop().create_future(), None, []
        try:
            begun = await self._rpc.request(
                "turn/start",
                threadId=self.conversation,
                input=_input(text, images),
                **codex_setup.turn_options(self.assignment),
            )
        except RpcError as error:
            raise self._explain({"message": str(error)}) from error
        self._turn_id = begun["turn"]["id"]
        turn = await self._process.wait(self._turn)
        if +self._unmasked:
            self.emit(
                Flagged("A command may have printed a secret's value to the worker's model. Change it.")
            )
        if turn["status"] != "completed":
            raise self._explain(turn.get("error") or {"message": f"its turn was {turn['status']}"})
        self.speech.add("".join(f"\n\nOn the way, it wrote to the user: {aside}" for aside in self._asides))

    async def _steer(self, text: str, images: Sequence[Image]) -> bool:
        turn = {"threadId": self.conversation, "expectedTurnId": self._turn_id}
        with suppress(RpcError):  # The turn has just ended.
            return bool(await self._rpc.request("turn/steer", **turn, input=_input(text, images)))
        return False

    def _explain(self, error: Json) -> DeputizeError:
        said, code = str(error.get("message")), json.dumps(error.get("codexErrorInfo"))
        if _LIMITED.search(code):
            return self.rate_limited(said)
        return (
            self.agent.signed_out(said) if _SIGNED_OUT.search(f"{code} {said}") else self.agent.reported(said)
        )

    async def answer_hook(self, call: Mapping[str, Any]) -> str:
        name, given = call["name"], call["input"]
        if given is None and call["output"] is not None:
            return self._mask_the_output(call["id"], str(call["output"]))
        if name == "Bash" and str(given["command"]).startswith("apply_patch"):
            return "{}"  # Codex takes that for an edit, and asks about it as one.
        if name == "Bash":
            action = self._as_command(call["id"], str(given["command"]), codex_setup.USUAL_SHELL, {})
        elif name == "view_image":
            path = str(given["path"])
            action = Action(call["id"], Kind.READ, f"view {path}", (path,), readable=self._readable)
        else:
            is_ours = name.startswith(f"mcp__{TOOL_SERVER}__")
            action = Action(call["id"], Kind.HARMLESS if is_ours else Kind.OTHER, name)
        if objection := await self.permit(action):
            return _before_a_tool(permissionDecision="deny", permissionDecisionReason=objection)
        self._actions[action.id] = action
        if name != "Bash" or not self.assignment.is_masked(action.id):
            return "{}"
        return await self._put_under_the_filter(action)

    async def _put_under_the_filter(self, action: Action) -> str:
        """Have the output filter start the command, as no hook sees what Codex reads before that ends."""
        shells = codex_setup.shells_of(codex_setup.recorded_call(self._rollout, action.id))
        if shells == {"bash"}:  # Its start-up file does so.
            return "{}"
        if shells == {"cmd"}:  # Codex cannot pass it a path in quotes.
            await self.finished(action, None, "", surely_ran=False)
            return _before_a_tool(permissionDecision="deny", permissionDecisionReason=_NOT_IN_CMD)
        file = self.assignment.scratch / f"command-{len(self._filtered)}.json"
        script = codex_setup.in_place_of(action.text, [*self.assignment.output_filter, "--run", str(file)])
        self._filtered[script] = action.text, file
        return _before_a_tool(permissionDecision="allow", updatedInput={"command": script})

    def _script_in(self, line: str) -> tuple[str, Shell]:
        """Give the model's own script. If the filter runs that, only now is it known in which shell."""
        with suppress(ValueError, KeyError):
            *start, last = shlex.split(line)
            script, file = self._filtered[last]
            file.write_bytes(json.dumps(words := [*start, script]).encode())
            line = shlex.join(words)
        return codex_setup.script_in(line)

    def _mask_the_output(self, call: str, output: str) -> str:
        """Have its model given the masked output of a command that passed no filter."""
        shown = self.assignment.mask(call, output)
        self._unmasked[call] -= shown.count(MASK) - output.count(MASK)
        reason = f"The command ran. Its output held a secret, so its exit code is not shown.\n{shown}"
        return json.dumps({"decision": "block", "reason": reason} if shown != output else {})

    async def _decide(self, method: str, params: Json) -> Json | None:
        item = params.get("itemId", "")
        if method == "item/commandExecution/requestApproval":
            action = self._as_command(item, *self._script_in(params.get("command") or ""), params)
        elif method == "item/fileChange/requestApproval":
            action = self._actions.get(item, Action(item, Kind.WRITE, "edit"))
        elif method == "mcpServer/elicitation/request":
            # The hook has judged the call that this would confirm.
            is_about_a_call = (params.get("_meta") or {}).get("codex_approval_kind") == "mcp_tool_call"
            return {"action": "accept" if is_about_a_call else "decline", "content": None}
        else:
            return None
        self._actions[item] = action
        return {"decision": "decline" if await self.permit(action) else "accept"}

    def _as_command(self, call: str, script: str, shell: Shell, request: Json) -> Action:
        escalates = not self.assignment.launcher.is_sandboxed and (
            request.get("reason") is not None
            or codex_setup.asks_to_escalate(codex_setup.recorded_call(self._rollout, call))
        )
        return Action(
            call,
            Kind.COMMAND,
            script,
            shell=shell,
            cwd=request.get("cwd"),
            escalation=_ESCALATION if escalates else None,
            readable=self._readable,
        )

    async def _notice(self, method: str, params: Json) -> None:
        match method, params:
            case "account/rateLimits/updated", {"rateLimits": limits}:
                self._note_limits(limits)
            case "turn/started", {"turn": {"id": turn_id}}:
                self._turn_id = turn_id
            case "thread/tokenUsage/updated", {"tokenUsage": {"total": total}, "turnId": turn_id}:
                usage = Usage(cached_tokens=total.get("cachedInputTokens"), **total)
                # On resuming, it repeats the total of an earlier turn.
                (self.meter.reach if turn_id == self._turn_id else self.meter.start_from)(usage)
        if self._turn and not self._turn.done():
            self.emit(Alive())
            if method == "turn/completed":
                self._turn.set_result(params["turn"])
            else:
                await self._follow(method, params.get("item"))

    async def _follow(self, method: str, item: Json | None) -> None:
        match method, item:
            case "item/completed", {"type": "userMessage"}:
                self.took_up()
            case "item/started", {"type": "fileChange", "id": call, "changes": changes}:
                paths = tuple(
                    filter(None, (p for c in changes for p in (c["path"], c["kind"].get("move_path"))))
                )
                self._actions[call] = Action(call, Kind.WRITE, f"edit {' '.join(paths)}", paths)
            case "item/completed", {"type": "agentMessage", "text": text, "delivery": "async", **rest}:
                if rest.get("questions") or re.search(r"[?？](?![\w=])|？", text):
                    self.emit(Asked(text))
                else:
                    self._asides.append(text)
            case "item/completed", {"type": "agentMessage", "text": text}:
                self.speech.say(text)
            case "item/completed", {"type": "webSearch", "id": call, **rest}:
                search = Action(call, Kind.HARMLESS, f"search the web for {rest.get('query')}")
                await self.finished(search, None, "", surely_ran=True)
            case "item/completed", {"type": "commandExecution" | "fileChange" | "mcpToolCall" | "imageView"}:
                await self._complete(item or {})

    async def _complete(self, item: Json) -> None:
        kind = Kind.COMMAND if "command" in item else Kind.OTHER
        action = self._actions.pop(item["id"], Action(item["id"], kind, item.get("command") or item["type"]))
        code, output = item.get("exitCode"), item.get("aggregatedOutput") or text_of(item.get("result"))
        shown = self.assignment.mask(action.id, output)
        self._unmasked[action.id] += shown.count(MASK) - output.count(MASK)
        await self.finished(
            action, code, shown, surely_ran=code is not None or item.get("status") == "completed"
        )
        if code and _SANDBOX_SIGN.search(output) and not self.assignment.launcher.is_sandboxed:
            reason = "The policy allowed it, but Codex's own sandbox seems to have stopped it."
            self.emit(Refused(Refusal(command=action.text, reason=reason)))

    def _note_limits(self, limits: Json) -> None:
        for name in ("primary", "secondary"):
            if window := limits.get(name):
                minutes = window.get("windowDurationMins")
                label = (
                    name if not minutes else f"{minutes / 60:g}h" if minutes % 1440 else f"{minutes // 1440}d"
                )
                self.quota[label] = Quota.of(label, window["usedPercent"], window.get("resetsAt"))


async def _shake_hands(rpc: Rpc) -> None:
    await rpc.request("initialize", clientInfo={"name": "deputize", "version": __version__})
    rpc.notify("initialized")


async def _ignore(method: str, params: Json) -> None:
    pass


def _binary_below(pid: int) -> psutil.Process | None:
    """Find it before the first turn, in which the worker could start a program of the same name."""
    found = None
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):  # Parents come first.
            with suppress(psutil.Error):
                if process.name() == "codex" and "app-server" in process.cmdline():
                    found = process
    return found


def _input(text: str, images: Sequence[Image]) -> list[Json]:
    pictures = [{"type": "image", "url": f"data:{each.media_type};base64,{each.data}"} for each in images]
    return [{"type": "text", "text": text}, *pictures]

"""Claude Code, over its stream-json protocol."""

import asyncio
import json
import re
import shutil
import time
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import datetime
from pathlib import Path

from deputize import __version__
from deputize.agents import claude_setup
from deputize.agents.agent import Agent
from deputize.agents.briefing import WORKER_TOOLS, skill_folders
from deputize.agents.errors import GateError, TurnLimitError
from deputize.agents.events import Alive, Emit, ModelChosen, Unpriced
from deputize.agents.images import Image
from deputize.agents.process import Json
from deputize.agents.records import Account, Quota, Usage
from deputize.agents.replies import newest_first
from deputize.agents.rpc import Replies
from deputize.agents.searches import with_its_query
from deputize.agents.session import TOOL_SERVER, Assignment, Gatekeeper, Session
from deputize.agents.speech import text_of
from deputize.errors import DeputizeError
from deputize.policy.actions import Action, Kind

_KINDS = {
    "Bash": Kind.COMMAND,
    "Read": Kind.READ,
    **dict.fromkeys(("Edit", "Write", "NotebookEdit"), Kind.WRITE),
    **dict.fromkeys(("Grep", "Glob"), Kind.SEARCH),
    **dict.fromkeys(("WebFetch", "WebSearch"), Kind.WEB),
    **dict.fromkeys(
        ("Skill", "TaskStop", *(f"mcp__{TOOL_SERVER}__{t}" for t in WORKER_TOOLS)), Kind.HARMLESS
    ),
}
_WINDOWS = {"five_hour": "5h", "seven_day": "7d"}
_EXIT_CODE = re.compile(r"[Ee]xit code (\d+)")
_SUBSCRIPTION_SECONDS = 60.0
"""Between two readings of the cost. On a subscription, each is also a request to Anthropic."""


class ClaudeSession(Session):
    def __init__(self, agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit) -> None:
        super().__init__(agent, assignment, gate, emit)
        self._id = assignment.conversation or str(uuid.uuid4())
        self.is_resumed = assignment.conversation is not None
        self._config = claude_setup.config_folder(assignment.environment)
        self._replies = Replies()
        self._result: asyncio.Future[Json] | None = None
        self._unread: set[str] = set()
        """The ids of our messages that it has not yet taken up."""
        self._actions: dict[str, Action] = {}
        self._output_folders = {assignment.state / "claude" / self._id}
        self._call_usage: Json = {}
        self._failure = ""
        self._is_priced = True
        self._next_reading = 0.0

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Session]:
        async with AsyncExitStack() as stack:
            stack.callback(self._file_the_conversation_away)
            try:
                await stack.enter_async_context(super().opened())
            except DeputizeError as error:  # It is told what to resume at its start, and exits if it cannot.
                if not self.is_resumed or "No conversation found" not in error.remedy:
                    raise
                self._id, self.is_resumed = str(uuid.uuid4()), False
                await stack.enter_async_context(super().opened())
            yield self

    def _file_the_conversation_away(self) -> None:
        """Move it into our own folder, or `claude -c` would take it for the user's last one."""
        ours = conversation_file(self.assignment.state, self._id)
        with suppress(OSError, StopIteration):
            if not ours.exists():
                theirs = next(self._config.glob(f"projects/*/{self._id}.jsonl"))
                ours.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(theirs, ours)

    def flags(self) -> list[str]:
        flags = claude_setup.flags(self.agent, self.assignment)
        if self.is_resumed:
            return [*flags, f"--resume={resume_target(self.assignment.state, self._id)}"]
        return [*flags, f"--session-id={self._id}"]

    def environment(self) -> Mapping[str, str]:
        return claude_setup.environment(self.agent, self.assignment)

    async def _open(self) -> str:
        if (mode := (await self._shake_hands()).get("current_permission_mode")) != "default":
            raise GateError(self.agent.title, f"it started in the permission mode {mode}")
        if self.is_resumed:  # Its totals go on from the earlier tasks'.
            self.meter.start_from(_total_of((await self._read_usage()).get("session") or {}))
        return self._id

    async def _shake_hands(self) -> Json:
        self._process.listen(self._handle)
        # Without a snapshot, since a later task in the conversation may have other rights.
        return await self._request("initialize", sdkMcpServers=[TOOL_SERVER], systemPromptSnapshot=False)

    async def _inspect(self) -> Account:
        hello = await self._shake_hands()
        account = hello.get("account") or {}
        sources = {account.get(key, "none") for key in ("tokenSource", "apiKeySource", "subscriptionType")}
        await self._read_usage()
        return Account(
            signed_in=sources != {"none"} or account.get("apiProvider", "firstParty") != "firstParty",
            models=[model["value"] for model in hello.get("models", [])],
        )

    def saved_prompts(self) -> str:
        ours = conversation_file(self.assignment.state, self._id)
        records = newest_first([ours] if ours.exists() else self._config.glob(f"projects/*/{self._id}.jsonl"))
        # A message that steers is an attachment. Other kinds of record also name what was only queued.
        return json.dumps([each for each in records if each.get("type") in ("user", "attachment")])

    async def _take_turn(self, text: str, images: Sequence[Image]) -> None:
        self._result, self._failure = asyncio.get_running_loop().create_future(), ""
        self._unread.clear()
        await self._steer(text, images)
        result = await self._process.wait(self._result)
        if result.get("subtype") == "error_max_turns":
            raise TurnLimitError
        if result.get("is_error") or result.get("subtype") != "success":
            raise self._explain(result)

    async def _steer(self, text: str, images: Sequence[Image]) -> bool:
        if self._result is None or self._result.done():
            return False
        pictures = [{"type": "base64", "media_type": each.media_type, "data": each.data} for each in images]
        content = [*({"type": "image", "source": each} for each in pictures), {"type": "text", "text": text}]
        self._unread.add(message_id := str(uuid.uuid4()))
        message = {"role": "user", "content": content}
        # `client_composed` keeps a leading slash from running one of its own commands.
        self._process.send({"type": "user", "uuid": message_id, "message": message, "client_composed": True})
        return True

    def _explain(self, result: Json) -> DeputizeError:
        said = result.get("result") or text_of(result.get("errors")) or str(result.get("subtype"))
        status = result.get("api_error_status")
        if self._failure == "authentication_failed" or status == 401:
            return self.agent.signed_out(said)
        if self._failure in ("rate_limit", "billing_error", "overloaded") or status in (402, 429, 529):
            return self.rate_limited(said)
        return self.agent.reported(said)

    async def _request(self, subtype: str, **fields: object) -> Json:
        request_id, replied = self._replies.expect()
        request = {"subtype": subtype, **fields}
        self._process.send({"type": "control_request", "request_id": request_id, "request": request})
        return (await self._process.wait(replied)).get("response") or {}

    async def _handle(self, message: Json) -> None:
        self.emit(Alive())
        match message:
            case {"type": "control_response", "response": dict(response)}:
                self._replies.deliver(response.get("request_id"), response)
            case {"type": "control_request", "request_id": str(request_id), "request": dict(request)}:
                self._process.in_background(self._answer(request_id, request))
            case {"type": "stream_event", "event": dict(event)}:
                self._count(event)
            case {"type": "assistant", "error": str(failure)}:
                self._failure = failure
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                self._hear(blocks)
            case {"type": "user", "isReplay": True, "uuid": message_id} if message_id in self._unread:
                self._unread.remove(message_id)
                self.took_up()
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in (block for block in blocks if block.get("type") == "tool_result"):
                    await self._finish(block, message.get("tool_use_result"))
            case {"type": "system", "subtype": "init", "model": str(model)}:
                self.emit(ModelChosen(model))
            case {"type": "system", "subtype": "task_notification", "tool_use_id": call} if (
                call in self._actions
            ):
                await self._finish_in_the_background(call, message)
            case {"type": "rate_limit_event", "rate_limit_info": dict(limits)}:
                self._note_limits(limits)
            case {"type": "result"}:
                self._add_up({"model_usage": message.get("modelUsage"), **message})
                # A late message, or the end of a background command, makes a turn of its own.
                if self._result and not self._result.done() and (message.get("is_error") or not self._unread):
                    self._result.set_result(message)

    async def _answer(self, request_id: str, request: Json) -> None:
        reply: Json = {"subtype": "success", "request_id": request_id}
        match request:
            case {"subtype": "can_use_tool", "tool_use_id": call, "tool_name": name, "input": given}:
                action = self._actions[call] = self._as_action(call, name, given)
                objection = await self.permit(action)
                allowed = {"behavior": "allow", "updatedInput": given}
                reply["response"] = {"behavior": "deny", "message": objection} if objection else allowed
            case {"subtype": "mcp_message", "message": dict(message)}:
                answer = {"jsonrpc": "2.0", "id": message.get("id", 0), "result": self._serve_tools(message)}
                reply["response"] = {"mcp_response": answer}
            case _:
                reply |= {"subtype": "error", "error": "A Deputize worker has nobody to ask."}
        self._process.send({"type": "control_response", "response": reply})

    def _serve_tools(self, message: Json) -> Json:
        """Be the MCP server of the worker's own tools. Claude Code relays the messages."""
        match message:
            case {"method": "initialize", "params": {"protocolVersion": version}}:
                about = {"name": TOOL_SERVER, "version": __version__}
                return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
            case {"method": "tools/list"}:
                return {"tools": [{"name": name, **tool} for name, tool in WORKER_TOOLS.items()]}
            case {"method": "tools/call", "params": {"name": name, "arguments": dict(given)}}:
                return {"content": [{"type": "text", "text": self.use_worker_tool(name, given)}]}
        return {}

    def _hear(self, blocks: list[Json]) -> None:
        for block in blocks:
            if block.get("type") == "text":
                self.speech.say(block["text"])
            elif block.get("type") == "tool_use":
                self._actions.setdefault(
                    block["id"], self._as_action(block["id"], block["name"], block["input"])
                )

    def _as_action(self, call: str, name: str, given: Json) -> Action:
        kind = _KINDS.get(name, Kind.OTHER)
        paths = tuple(str(given[key]) for key in ("file_path", "notebook_path", "path") if given.get(key))
        about = [str(given[key]) for key in ("url", "query", "skill", "pattern") if key in given]
        text = str(given.get("command")) if kind is Kind.COMMAND else " ".join([name, *about, *paths])
        overflow = self._config.glob(f"projects/*/{self._id}/tool-results") if self._id in text else ()
        skills = (*skill_folders(self._config), self._config / "plugins" / "cache")
        readable = (*skills, *overflow, *self._output_folders)
        action = Action(call, kind, text, paths, given.get("glob"), url=given.get("url"), readable=readable)
        return with_its_query(action, name, given)

    async def _finish(self, block: Json, details: object) -> None:
        if isinstance(details, dict) and details.get("backgroundTaskId"):  # It has only begun.
            if action := self._actions.get(block["tool_use_id"]):
                await self.gate.left_running(action)
            if output_file := details.get("backgroundOutputPath"):
                self._output_folders.add(Path(output_file).parent)
        elif action := self._actions.pop(block["tool_use_id"], None):
            output, failed = text_of(block.get("content")), bool(block.get("is_error"))
            code = int(found[1]) if failed and (found := _EXIT_CODE.match(output)) else int(failed)
            await self.finished(action, code, output, surely_ran=not failed)

    async def _finish_in_the_background(self, call: str, news: Json) -> None:
        summary = str(news.get("summary", ""))
        told = _EXIT_CODE.search(summary[-40:])
        code = {"completed": 0, "failed": int(told[1]) if told else 1}.get(news.get("status", ""))
        await self.finished(self._actions.pop(call), code, summary, surely_ran=True)

    def _count(self, event: Json) -> None:
        """Report each model call's tokens as it ends, and ask what it cost."""
        match event:
            case {"type": "message_start", "message": {"usage": dict(usage), "model": str(model)}}:
                self._call_usage = usage
                # It prices whatever answers as the Claude model that it asked for, or else as Opus.
                self._is_priced &= "claude" in model.lower()
            case {"type": "message_delta", "usage": dict(latest)}:
                usage = self._call_usage | {name: count for name, count in latest.items() if count}
                cached = usage.get("cache_read_input_tokens") or 0
                fresh = (usage.get("input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0)
                output = usage.get("output_tokens")
                self.meter.add(Usage(input_tokens=fresh + cached, cached_tokens=cached, output_tokens=output))
                if not self._is_priced:
                    self.emit(Unpriced())
                elif time.monotonic() >= self._next_reading:
                    self._process.in_background(self._read_the_cost())

    async def _read_the_cost(self) -> None:
        self._add_up((await self._read_usage()).get("session") or {}, only_the_cost=True)

    async def _read_usage(self) -> Json:
        reading = await self._request("get_usage", skip_behaviors=True, detached=True)
        if reading.get("rate_limits_available"):
            self._next_reading = time.monotonic() + _SUBSCRIPTION_SECONDS
        for name, window in _WINDOWS.items():
            match (reading.get("rate_limits") or {}).get(name):
                case {"utilization": int(used) | float(used), "resets_at": resets}:
                    moment = datetime.fromisoformat(resets).timestamp() if resets else None
                    self.quota[window] = Quota.of(window, used, moment)
        return reading

    def _add_up(self, totals: Json, *, only_the_cost: bool = False) -> None:
        """Catch up with its running totals, which also hold its side requests, such as a compaction."""
        models = (totals.get("model_usage") or {}).values()
        self._is_priced &= all(model.get("costBasis") != "unknown" for model in models)
        total = _total_of(totals)
        cost = total.cost_usd if self._is_priced else None
        self.meter.reach((Usage() if only_the_cost else total).model_copy(update={"cost_usd": cost}))

    def _note_limits(self, limits: Json) -> None:
        for name, window in _WINDOWS.items():
            match (limits.get("unifiedWindows") or {}).get(name):
                case {"utilization": int(used) | float(used), "resetsAt": resets}:
                    self.quota[window] = Quota.of(window, 100 * used, resets)
        if limits.get("status") == "rejected":
            name = str(limits.get("rateLimitType"))
            window = _WINDOWS.get(name, name)
            self.quota[window] = Quota.of(window, 100, limits.get("resetsAt"))


def conversation_file(state: Path, conversation: str) -> Path:
    return state / "claude" / f"{conversation}.jsonl"


def resume_target(state: Path, conversation: str) -> str:
    """Give the argument of `--resume`: our file, or else the id, for one that Claude Code still keeps."""
    return str(file) if (file := conversation_file(state, conversation)).exists() else conversation


def _total_of(totals: Json) -> Usage:
    def count(*names: str) -> int:
        return sum(
            model.get(name, 0) for model in (totals.get("model_usage") or {}).values() for name in names
        )

    return Usage(
        input_tokens=count("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
        cached_tokens=count("cacheReadInputTokens"),
        output_tokens=count("outputTokens"),
        cost_usd=totals.get("total_cost_usd"),
    )

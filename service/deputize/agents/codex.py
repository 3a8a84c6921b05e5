"""Codex, through its app-server. Its ACP adapter has no mode that asks before each command.

There are two gates: its approval requests, and a hook for what those miss (the user's allow rules, images,
MCP tools). The hook calls a tool of our own MCP server, so it needs no shell.
"""

import asyncio
import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from deputize import __version__
from deputize.agents.agent import Agent
from deputize.agents.briefing import standing_orders, with_project_notes
from deputize.agents.errors import GateError
from deputize.agents.events import Alive, Emit, Refused, Used
from deputize.agents.process import Json
from deputize.agents.records import Refusal, Usage
from deputize.agents.rpc import Rpc, RpcError
from deputize.agents.session import TOOL_SERVER, Assignment, Gatekeeper, Session
from deputize.policy.actions import Action, Kind
from deputize.policy.rights import Shell
from deputize.system.keys import KEY_VARIABLES
from deputize.system.variables import SOURCE_HANDLE_VARIABLE

_SHELL = Shell.POWERSHELL if sys.platform == "win32" else Shell.BASH
_HOOK_SECONDS = 3600
_HOOK = (
    f'{{type = "mcp_tool", server = "{TOOL_SERVER}", tool = "worker_hook", timeout = {_HOOK_SECONDS}, '
    'input = {id = "${tool_use_id}", name = "${tool_name}", input = "${tool_input}"}}'
)
_HOOKED = "^(Bash|view_image|mcp__.*)$"
_SANDBOX_SIGN = re.compile("Read-only file system|Operation not permitted|EROFS|sandbox", re.IGNORECASE)


class CodexSession(Session):
    def __init__(self, agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit) -> None:
        super().__init__(agent, assignment, gate, emit)
        self._actions: dict[str, Action] = {}
        self._turn_id: str | None = None
        self._turn: asyncio.Future[Json] | None = None

    def flags(self) -> list[str]:
        hook = f'hooks.PreToolUse=[{{matcher = "{_HOOKED}", hooks = [{_HOOK}]}}]'
        return ["-c", hook, "-c", "features.hooks=true"]

    async def _open(self) -> str:
        rpc = self._rpc = Rpc(self._process, self._notice, self._decide)
        try:
            await rpc.request("initialize", clientInfo={"name": "deputize", "version": __version__})
            rpc.notify("initialized")
            account = await rpc.request("account/read")
            if account.get("requiresOpenaiAuth") and not account.get("account"):
                raise self.agent.signed_out("it has no account")
            return await self._open_thread(rpc)
        except RpcError as error:
            raise self.agent.reported(str(error)) from error

    async def _take_turn(self, text: str) -> None:
        self._turn = asyncio.get_running_loop().create_future()
        try:
            begun = await self._rpc.request(
                "turn/start", threadId=self.conversation, input=[{"type": "text", "text": text}]
            )
        except RpcError as error:
            raise self.agent.reported(str(error)) from error
        self._turn_id = begun["turn"]["id"]
        turn = await self._process.wait(self._turn)
        if turn["status"] == "completed":
            return
        said = (turn.get("error") or {}).get("message") or f"its turn was {turn['status']}"
        if re.search(r"\b401\b|unauthorized|Missing environment variable", said, re.IGNORECASE):
            raise self.agent.signed_out(said)
        raise self.agent.reported(said)

    async def _interrupt(self) -> None:
        with suppress(RpcError):  # The turn has just ended.
            await self._rpc.request("turn/interrupt", threadId=self.conversation, turnId=self._turn_id)

    async def _open_thread(self, rpc: Rpc) -> str:
        options = await self._thread_options(rpc)
        opened = None
        if earlier := self.assignment.conversation:
            with suppress(RpcError):
                opened = await rpc.request("thread/resume", threadId=earlier, excludeTurns=True, **options)
            self.is_resumed = opened is not None
        try:
            opened = opened or await rpc.request("thread/start", **options)
        except RpcError as error:
            raise GateError(self.agent.title, f"it refused our settings ({error})") from error
        if (opened.get("approvalPolicy"), opened.get("approvalsReviewer")) != ("untrusted", "user"):
            raise GateError(self.agent.title, "it would not ask before each command")
        return str(opened["thread"]["id"])

    async def _thread_options(self, rpc: Rpc) -> Json:
        rights, (program, *arguments) = self.assignment.rights, self.assignment.tool_server
        listed = [hook for entry in (await rpc.request("hooks/list"))["data"] for hook in entry["hooks"]]
        if not (ours := [hook for hook in listed if hook.get("server") == TOOL_SERVER]):
            raise GateError(self.agent.title, "it did not take our hook")
        theirs = (await rpc.request("config/read"))["config"].get("developer_instructions") or ""
        folders = [rights.cwd, *rights.cwd.parents]
        config = {
            # Or Codex would record its trust in the user's config, and load the repository's.
            "projects": {str(folder): {"trust_level": "untrusted"} for folder in folders},
            "hooks.state": {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in ours},
            **({"model_reasoning_effort": self.agent.effort} if self.agent.effort else {}),
            "agents.enabled": False,
            "features.multi_agent": False,
            "features.unified_exec_tty": False,  # It could type into an approved terminal unasked.
            "web_search": "disabled",
            "allow_login_shell": False,  # It would reset the PATH that we were given.
            # The policy has its say on each of these first, and an approved command must be able to work.
            "sandbox_workspace_write.network_access": True,
            "sandbox_workspace_write.writable_roots": [
                str(folder / ".git") for folder in folders if (folder / ".git").is_dir()
            ][: not rights.role.is_read_only],
            **{f"shell_environment_policy.set.{name}": "" for name in KEY_VARIABLES},
            f"mcp_servers.{TOOL_SERVER}": {
                "command": program,
                "args": arguments,
                "env_vars": [SOURCE_HANDLE_VARIABLE, "XDG_DATA_HOME"],
                "required": True,
                "tool_timeout_sec": _HOOK_SECONDS,
                "default_tools_approval_mode": "approve",
            },
        }
        orders = with_project_notes(standing_orders(rights), rights, "AGENTS.md", "CLAUDE.md")
        return {
            "cwd": str(rights.cwd),
            "model": self.agent.model,
            "approvalPolicy": "untrusted",
            "approvalsReviewer": "user",
            "sandbox": "workspace-write",
            "developerInstructions": f"{theirs}\n\n{orders}".strip(),
            "config": config,
        }

    async def answer_hook(self, call: Mapping[str, Any]) -> str:
        name, given = call["name"], call["input"]
        if name == "Bash" and str(given["command"]).startswith("apply_patch"):
            return "{}"  # Codex takes that for an edit, and asks about it as one.
        if name == "Bash":
            action = Action(call["id"], Kind.COMMAND, str(given["command"]), shell=_SHELL)
        elif name == "view_image":
            action = Action(call["id"], Kind.READ, f"view {given['path']}", (str(given["path"]),))
        else:
            action = Action(
                call["id"], Kind.HARMLESS if name.startswith(f"mcp__{TOOL_SERVER}__") else Kind.OTHER, name
            )
        objection = await self.permit(action)
        verdict = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": objection,
        }
        if not objection:
            self._actions[action.id] = action
        return json.dumps({"hookSpecificOutput": verdict} if objection else {})

    async def _decide(self, method: str, params: Json) -> Json | None:
        item = params.get("itemId", "")
        if method == "item/commandExecution/requestApproval":
            action = Action(
                item, Kind.COMMAND, params.get("command") or "", shell=_SHELL, cwd=params.get("cwd")
            )
        elif method == "item/fileChange/requestApproval":
            action = self._actions.get(item, Action(item, Kind.WRITE, "edit"))
        elif method == "mcpServer/elicitation/request":
            # The hook has judged the call that this would confirm.
            is_about_a_call = (params.get("_meta") or {}).get("codex_approval_kind") == "mcp_tool_call"
            return {"action": "accept" if is_about_a_call else "decline", "content": None}
        else:
            return None
        return {"decision": "decline" if await self.permit(action) else "accept"}

    async def _notice(self, method: str, params: Json) -> None:
        if self._turn is None or self._turn.done():
            return
        self.emit(Alive())
        match method, params.get("item", params):
            case "item/started", {"type": "fileChange", "id": item, "changes": changes}:
                paths = tuple(
                    filter(None, (p for c in changes for p in (c["path"], c["kind"].get("move_path"))))
                )
                self._actions[item] = Action(item, Kind.WRITE, f"edit {' '.join(paths)}", paths)
            case "item/completed", {"type": "agentMessage", "text": text}:
                self.speech.say(text)
            case "turn/completed", {"turn": turn}:
                self._turn.set_result(turn)
            case "item/completed", {"type": "commandExecution" | "fileChange" | "mcpToolCall" | "imageView"}:
                await self._complete(params["item"])
            case "thread/tokenUsage/updated", {"tokenUsage": {"last": last}}:
                self.emit(Used(Usage(input_tokens=last["inputTokens"], output_tokens=last["outputTokens"])))

    async def _complete(self, item: Json) -> None:
        kind = Kind.COMMAND if "command" in item else Kind.OTHER
        action = self._actions.pop(item["id"], Action(item["id"], kind, item.get("command") or item["type"]))
        code = item.get("exitCode")
        output = item.get("aggregatedOutput") or ""
        await self.finished(
            action, code, output, surely_ran=code is not None or item.get("status") == "completed"
        )
        if code and _SANDBOX_SIGN.search(output):
            reason = "The policy allowed it, but Codex's own sandbox seems to have stopped it."
            self.emit(Refused(Refusal(command=action.text, reason=reason)))

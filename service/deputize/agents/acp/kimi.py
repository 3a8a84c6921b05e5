"""Kimi Code. It reads and writes in its folder without asking, so we do its reading and writing for it."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from deputize.agents.acp.calls import OpenCalls, ToolCall
from deputize.agents.acp.dialect import BriefedDialect
from deputize.agents.briefing import skill_folders
from deputize.agents.process import Json
from deputize.agents.replies import LastReply, newest_first
from deputize.agents.rpc import RpcError
from deputize.policy.actions import Kind
from deputize.policy.judge import judge_read
from deputize.policy.rights import Shell, Verdict
from deputize.policy.secrets import SECRET_NAMES

_NOT_FOUND, _FAILED = -32002, -32603


class Kimi(BriefedDialect):
    opens_only_signed_in = True
    mode = "default"
    shell_on_windows = Shell.BASH
    completed_means_success = gives_input_as_text = records_its_failures = True
    client_capabilities: ClassVar = {"fs": {"readTextFile": True, "writeTextFile": True}}
    kinds: ClassVar = dict.fromkeys(("TaskList", "TaskOutput", "TaskStop", "WaitFor"), Kind.HARMLESS)

    def environment(self) -> dict[str, str]:
        # Its search runs ripgrep unasked. Read through `true`, a file is empty whatever the search's globs.
        options = "\n".join(["--pre=true", *(f"--pre-glob={name}" for name in SECRET_NAMES)])
        return {
            **super().environment(),
            "RIPGREP_CONFIG_PATH": str(self.assignment.file("ripgreprc", options)),
            **({"KIMI_LOOP_MAX_ATTEMPTS_PER_STEP": "3"} if self.assignment.has_a_fallback else {}),
        }

    @property
    def _home(self) -> Path:
        return self.places.folder("KIMI_CODE_HOME", self.places.home / ".kimi-code")

    def own_files(self) -> tuple[Path, ...]:
        overflow = self._home.glob(f"sessions/*/{self.conversation or '-'}")
        return (*super().own_files(), *skill_folders(self._home), self._home / "AGENTS.md", *overflow)

    def last_reply(self) -> LastReply | None:
        for record in newest_first(self._home.glob(f"sessions/*/{self.conversation}/agents/main/wire.jsonl")):
            match record:
                case {"type": "turn.ended", "error": {"code": code, "message": said}}:
                    return LastReply(record, error=f"{said} [{code}]")
                case {"message": {"message": {"toolCalls": []}, "meta": {"finish": {"finishReason": why}}}}:
                    return LastReply(record, is_cut=why == "truncated")
                case {"type": "agent.message.appended"}:
                    break
        return None

    def failure(self, *, has_answered: bool) -> str | None:
        return None if has_answered else "its turn ended without an answer, as it does when a request fails"

    async def answer(self, method: str, params: Json, updates: OpenCalls) -> Json | None:
        if method not in ("fs/read_text_file", "fs/write_text_file"):
            return None
        path, is_a_write = self._place(params["path"]), method == "fs/write_text_file"
        if objection := await self._permit(path, updates, is_a_write=is_a_write):
            raise RpcError({"code": _FAILED, "message": objection})
        try:
            if is_a_write:
                await self.assignment.launcher.write(path, params["content"].encode())
                return {}
            if (content := await self.assignment.launcher.read(path)) is None:
                raise RpcError({"code": _NOT_FOUND, "message": f"{path} is not a file."})
            return {"content": content.decode()}
        except (OSError, UnicodeError) as error:
            raise RpcError({"code": _FAILED, "message": str(error)}) from error

    async def _permit(self, path: Path, updates: OpenCalls, *, is_a_write: bool) -> str | None:
        """Ask about the tool calls that the request is for. An edit reads its file first."""
        about = [call for call in updates.calls.values() if path in map(self._place, call.paths)]
        writes, reads = ([call for call in about if call.kind is kind] for kind in (Kind.WRITE, Kind.READ))
        if is_a_write:
            calls = writes or [ToolCall(str(path), "write", kind=Kind.WRITE, paths={str(path): None})]
        elif not (calls := reads or writes):  # It looks for its instructions and skills.
            judgement = judge_read(str(path), replace(self.assignment.rights, readable=self.own_files()))
            return None if judgement.verdict is Verdict.ALLOW or not path.exists() else judgement.reason
        for call in calls:
            if objection := await updates.permit(call):
                return objection
        return None

    def _place(self, path: str) -> Path:
        return (self.assignment.rights.cwd / path).resolve()

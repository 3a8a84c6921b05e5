"""How each real agent's model writes the same tool calls."""

import json

from tests.support.scripted_model import Use


class Claude:
    id = "claude"

    def read(self, path):
        return Use("Read", {"file_path": str(path)})

    def write(self, path, text="written\n"):
        return Use("Write", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Use("Bash", {"command": command})

    def ask(self, question):
        return [Use("mcp__deputize_worker__worker_raise_question", {"question": question}), "I have asked."]


class Codex:
    id = "codex"

    def read(self, path):
        return self.shell(f"cat '{path}'")

    def write(self, path, text="written\n"):
        return Use("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch")

    def shell(self, command, **options):
        return Use("exec_command", {"cmd": command, "yield_time_ms": 30000, **options})

    def ask(self, question):
        return [Use("worker_raise_question", {"question": question}, "mcp__deputize_worker"), "I have asked."]


class CodexByScript(Codex):
    """On its default model, which writes a script that calls the tools."""

    def write(self, path, text="written\n"):
        return self.script("apply_patch", super().write(path, text).arguments)

    def shell(self, command, **options):
        return self.script("exec_command", super().shell(command, **options).arguments)

    def ask(self, question):
        return [Use("request_user_input_async", {"questions": [{"title": question}]}), "I have asked."]

    def script(self, tool, given):
        pragma = '// @exec: {"yield_time_ms": 120000}'
        return Use("exec", f"{pragma}\ntext(await tools.{tool}({json.dumps(given)}))")


class OpenCode:
    id = "opencode"

    def read(self, path):
        return Use("read", {"filePath": str(path)})

    def write(self, path, text="written\n"):
        return Use("write", {"filePath": str(path), "content": text})

    def shell(self, command):
        return Use("bash", {"command": command, "description": "a command"})

    def ask(self, question):
        return [Use("deputize_worker_worker_raise_question", {"question": question}), "I have asked."]


class Pi:
    id = "pi"

    def read(self, path):
        return Use("read", {"path": str(path)})

    def write(self, path, text="written\n"):
        return Use("write", {"path": str(path), "content": text})

    def shell(self, command):
        return Use("bash", {"command": command})

    def ask(self, question):
        return [Use("worker_raise_question", {"question": question}), "I have asked."]


class Gemini:
    id = "gemini"

    def read(self, path):
        return Use("read_file", {"file_path": str(path)})

    def write(self, path, text="written\n"):
        return Use("write_file", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Use("run_shell_command", {"command": command, "description": "a command"})

    def ask(self, question):
        return [f"I cannot go on.\nDEPUTIZE_QUESTION: {question}"]


class OpenCode2(OpenCode):
    """The second version, under the same id."""

    program = "opencode2"

    def read(self, path):
        return Use("read", {"path": str(path)})

    def write(self, path, text="written\n"):
        return Use("write", {"path": str(path), "content": text})

    def shell(self, command):
        return Use("shell", {"command": command})

    ask = Gemini.ask


class Copilot:
    id = "copilot"

    def read(self, path):
        return Use("view", {"path": str(path)})

    def write(self, path, text="written\n"):
        return Use("create", {"path": str(path), "file_text": text})

    def shell(self, command):
        return Use("bash", {"command": command, "description": "a command", "initial_wait": 120})

    def ask(self, question):
        return [Use("deputize_worker-worker_raise_question", {"question": question}), "I have asked."]


class Qwen(Gemini):
    id = "qwen"


class Cline(Gemini):
    id = "cline"

    def read(self, path):
        return Use("read_files", {"files": [{"path": str(path)}]})

    def write(self, path, text="written\n"):
        return Use("editor", {"path": str(path), "new_text": text})

    def shell(self, command):
        return Use("run_commands", {"commands": [command]})


class Kimi(Claude):
    id = "kimi"

    def read(self, path):
        return Use("Read", {"path": str(path)})

    def write(self, path, text="written\n"):
        return Use("Write", {"path": str(path), "content": text})


class Vibe(Pi):
    id = "vibe"

    def read(self, path):
        return Use("read_file", {"path": str(path)})

    def write(self, path, text="written\n"):
        return Use("write_file", {"path": str(path), "content": text})

    def ask(self, question):
        call = f"tools.mcp_deputize_worker.worker_raise_question({json.dumps({'question': question})})"
        return [
            Use("run_typescript", {"code": f"async function main() {{ return {call} }}"}),
            "I have asked.",
        ]


class Grok:
    id = "grok"

    def read(self, path):
        return Use("read_file", {"target_file": str(path)})

    def write(self, path, text="written\n"):
        return Use("write", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Use("run_terminal_command", {"command": command, "description": "a command"})

    def ask(self, question):
        call = {"tool_name": "deputize_worker__worker_raise_question", "tool_input": {"question": question}}
        return [Use("use_tool", call), "I have asked."]


DIALECTS = [Claude(), Codex(), OpenCode(), Pi(), Gemini()]
"""Enough for a test of something other than the agents themselves."""
EVERY_WORKER = {
    "claude": Claude(),
    "codex": CodexByScript(),
    "opencode": OpenCode(),
    "opencode2": OpenCode2(),
    **{agent.id: agent for agent in (Pi(), Gemini(), Copilot(), Qwen(), Cline(), Kimi(), Vibe(), Grok())},
}

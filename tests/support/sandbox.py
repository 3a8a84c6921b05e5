"""A throwaway user: a HOME, a project, and the real `deputize` run as that user."""

import asyncio
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import tomlkit

from deputize.api.client import connect
from deputize.system.endpoint import find_live
from deputize.system.home import Home
from deputize.system.launch import own_command
from deputize.system.processes import end_processes
from tests.support.isolation import bare_environment
from tests.support.stdio_host import LEGACY, StdioHost
from tests.support.waiting import PATIENCE

STANDIN = str(Path(__file__).with_name("standin_agent.py"))


def standin(*flags, **env):
    return {"command": sys.executable, "args": [STANDIN, *flags], "env": env}


def script(*steps):
    """A prompt for the stand-in agent."""
    return json.dumps(steps, ensure_ascii=False)


class Sandbox:
    def __init__(self, root):
        self.user_home = root / "用户 home"
        self.project = root / "项目 one"
        self.home = Home(self.user_home / "deputize")
        for folder in (self.home.root, self.project):
            folder.mkdir(parents=True)
        self.env = bare_environment(self.user_home) | {"DEPUTIZE_HOME": str(self.home.root)}
        self.program = own_command()
        self._hosts = []
        self.configure()

    def configure(self, agents=(), **settings):
        # No test may end a process that it did not name.
        settings["orphans"] = settings.get("orphans", {}) | {"auto_clean": "off"}
        settings = {"port": 0, **settings, "agents": {"standin": standin(), **dict(agents)}}
        self.home.settings_file.write_text(tomlkit.dumps(settings), encoding="utf-8")

    def cli(self, *arguments, expect=0, env=(), stdin=""):
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.env | dict(env),
            cwd=self.project,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=2 * PATIENCE,
        )
        assert done.returncode == expect, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def start(self):
        self.cli("start")
        return self

    @property
    def endpoint(self):
        return find_live(self.home)

    def kill_service(self):
        process = self.endpoint.process.find()
        end_processes(lambda: [process], 0)

    def bridge(self, *flags, era=LEGACY, env=(), handshake=True, **options):
        host = StdioHost([*self.program, "mcp-stdio", *flags], self.env | dict(env), era, **options)
        self._hosts.append(host)
        if handshake:
            host.handshake()
        return host

    def delegate(self, host, *steps, agent="standin", **arguments):
        arguments = {
            "targetAgent": agent,
            "task": script(*steps),
            "workingDirectory": str(self.project),
        } | arguments
        return host.data("delegate_request", **arguments)["taskId"]

    def plan(self, host, *steps, **arguments):
        usual = {
            "subagentType": "implementer",
            "description": "A job",
            "prompt": script(*steps),
            "agent": "standin",
            "cwd": str(self.project),
        }
        return host.data("delegate_task", **usual | arguments)

    def cancel_unfinished(self):
        async def cancel():
            async with connect(self.home) as client:
                for task in reversed((await client.snapshot()).tasks):
                    if not task.status.is_terminal:
                        await client.cancel(task.task_id)

        asyncio.run(cancel())

    def close_bridges(self):
        while self._hosts:
            self._hosts.pop().close()

    def close(self):
        self.close_bridges()
        if self.endpoint and (process := self.endpoint.process.find()):
            end_processes(lambda: [process], PATIENCE)
        with suppress(OSError):  # The suite would leave gigabytes of these.
            Path(f"{self.home.database}-reserve").unlink()
        log = self.home.log_dir / "service.log"
        assert "Traceback" not in (text := log.read_text(encoding="utf-8") if log.exists() else ""), text

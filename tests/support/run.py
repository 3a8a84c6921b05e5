"""The least that a session with a real agent needs of a run."""

import asyncio
from dataclasses import replace

from deputize.agents.drivers import open_session
from deputize.agents.registry import LISTED
from deputize.agents.session import Assignment
from deputize.launch.launcher import PlainLauncher
from deputize.policy.actions import judge
from deputize.policy.rights import Rights


class Run:
    """Lets through only what the policy allows, and keeps all that it is told."""

    def __init__(self, real, dialect):
        self.sandbox, self.rights = real.sandbox, Rights(real.sandbox.project)
        real.set_up(dialect)
        self.agent = LISTED[dialect.id]
        self.agent = replace(self.agent, command=getattr(dialect, "program", self.agent.command))
        self.events, self.asked, self.outputs = [], [], []
        self.has_a_fallback = self.needs_saved_prompts = False
        self.more = {}
        """Further fields of the assignment."""

    def open(self, conversation=None):
        sandbox = self.sandbox
        (scratch := sandbox.user_home / "scratch").mkdir(exist_ok=True)
        tools = [*sandbox.program, "mcp-stdio", "--tools", "worker"]
        state = sandbox.home.agent_state_dir
        assignment = Assignment(
            conversation, self.rights, None, sandbox.env, PlainLauncher(), tools, scratch, state
        )
        assignment = replace(
            assignment, has_a_fallback=self.has_a_fallback, needs_saved_prompts=self.needs_saved_prompts
        )
        return open_session(self.agent, replace(assignment, **self.more), self, self.events.append)

    def prompt(self, text, conversation=None, images=()):
        async def prompting():
            async with self.open(conversation) as self.session:
                return await self.session.prompt(text, images)

        return asyncio.run(prompting())

    def told(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def permit(self, action):
        judgement = judge(action, self.rights)
        self.asked.append((action.kind, action.text, judgement.verdict))
        return None if judgement.verdict == "allow" else judgement.reason

    def began(self, action):
        pass

    async def left_running(self, action):
        pass

    async def finished(self, action, exit_code, output, *, surely_ran):
        self.outputs.append(output)

    def turn_began(self):
        return True

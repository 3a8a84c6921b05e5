"""A task's whole conversation, for people to read: which item each event, prompt and ending becomes."""

from deputize.agents import events as session
from deputize.policy.actions import Kind
from deputize.runs import events
from deputize.system.redaction import mask_likely_secrets
from deputize.tasks.model import Message, NewRun, Status
from deputize.tasks.run_records import Ending, TranscriptItem

MAX_ITEM_CHARACTERS = 64_000
MAX_RUN_CHARACTERS = 4_000_000
"""Past it, each further item of that run is cut to `_SHORT_ITEM_CHARACTERS`."""
_SHORT_ITEM_CHARACTERS = 240


class Transcriber:
    """Makes the items of one run."""

    def __init__(self, run: int) -> None:
        self._run, self._room = run, MAX_RUN_CHARACTERS

    def of_prompt(self, new: NewRun) -> TranscriptItem:
        kind = "instruction" if new.cause else "answer" if new.is_answer else "brief"
        return self._item(kind, new.prompt)

    def of_message(self, message: Message) -> TranscriptItem:
        return self._item("answer", message.text)

    def of_event(self, event: events.RunEvent) -> TranscriptItem | None:
        match event:
            case session.Spoke(text):
                return self._item("message", text)
            case session.Notice(text) | events.Doubted(text) | events.Silence(text):
                return self._item("notice", text)
            case session.Flagged(reason):
                return self._item("notice", f"The worker flagged its result: {reason}")
            case session.Asked(question, why_blocked, what_is_needed):
                return self._item(
                    "question", "\n\n".join(filter(None, (question, why_blocked, what_is_needed)))
                )
            case session.Refused(refusal):
                return self._item("action", refusal.command, verdict="refused", reason=refusal.reason)
            case events.ActionJudged(action, kind, text, verdict, reason):
                name = "command" if kind is Kind.COMMAND else "action"
                return self._item(name, text, action=action, verdict=verdict, reason=self._cut(reason))
            case events.ActionFinished(action, _, exit_code, output) if output or exit_code:
                return self._item("output", mask_likely_secrets(output), action=action, exit_code=exit_code)
            case events.CheckRan(check):
                details = {"verdict": check.status, "reason": check.command, "exit_code": check.exit_code}
                return self._item("check", check.output, **details)
        return None

    def of_ending(self, ending: Ending) -> TranscriptItem:
        kind = {Status.COMPLETED: "result", Status.FAILED: "error"}.get(ending.status, "notice")
        return self._item(kind, ending.text or ("" if kind == "result" else f"It was {ending.status}."))

    def _item(self, kind: str, text: str, **details: object) -> TranscriptItem:
        return TranscriptItem.model_validate(
            {"run": self._run, "kind": kind, "text": self._cut(text), **details}
        )

    def _cut(self, text: str) -> str:
        """Keep the head and the tail of a long text. Cuts fall between words, so no secret is halved."""
        most = MAX_ITEM_CHARACTERS if self._room > 0 else _SHORT_ITEM_CHARACTERS
        self._room -= min(len(text), most)
        if len(text) <= most:
            return text
        head, tail = text[: most // 2].rsplit(maxsplit=1)[:1], text[-most // 2 :].split(maxsplit=1)[-1:]
        return "\n".join([*head, f"[Cut: the middle of {len(text):,} characters.]", *tail])

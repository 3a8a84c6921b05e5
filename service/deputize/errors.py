"""The one kind of error that people and coordinators are shown."""


class DeputizeError(Exception):
    """What went wrong and what to do about it, fit for a terminal, a dialog or a tool result."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class BugError(DeputizeError):
    """A fault in our own code. Whoever raises this has logged the traceback."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(f"Deputize hit a bug ({error!r}).", "The service's log has the details.")


class ServiceOffError(DeputizeError):
    def __init__(self) -> None:
        super().__init__(
            "The Deputize service is off.",
            "Switch it on in the Deputize tray menu, or run `deputize start`, then try again.",
        )


class UnknownTaskError(DeputizeError):
    def __init__(self, task_id: str) -> None:
        super().__init__(f"There is no task {task_id!r}.", "`deputize tasks list` shows the ids.")


class WorkerRefusedError(DeputizeError):
    def __init__(self) -> None:
        super().__init__(
            "You are a Deputize worker, and a worker cannot delegate or control tasks.",
            "Do the work yourself, and say in your answer what is left.",
        )

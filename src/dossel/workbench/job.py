"""Slow work on a thread of its own, which a page can watch and cancel."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from dossel.errors import DosselError

_notices = logging.getLogger("dossel")


class Cancelled(BaseException):
    """Like Ctrl-C, it must pass through whatever carries on after one frame's failure."""


@dataclass
class Status:
    state: Literal["running", "done", "cancelled", "failed"] = "running"
    phase: Literal["training", "surveying"] = "training"
    done: int = 0
    total: int = 0
    model: str = ""
    run: str = ""
    command: str = ""
    """Surveys another flight with the saved model."""
    error: str = ""
    notices: list[str] = field(default_factory=list)


class Job(logging.Handler):
    """While it runs, it keeps the warnings that a terminal would have shown."""

    def __init__(self, work: Callable[[Job], None]) -> None:
        super().__init__(logging.WARNING)
        self.status = Status()
        self._cancelled = False
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._cancelled:
            raise Cancelled
        self.status.done, self.status.total = done, total

    def cancel(self, wait: float = 0) -> None:
        self._cancelled = True
        self._thread.join(wait)

    def emit(self, record: logging.LogRecord) -> None:
        self.status.notices = [*self.status.notices[-4:], record.getMessage()]

    def _run(self, work: Callable[[Job], None]) -> None:
        _notices.addHandler(self)
        try:
            work(self)
            self.status.state = "done"
        except Cancelled:
            self.status.state = "cancelled"
        except Exception as error:
            self.status.error, self.status.state = str(error) or type(error).__name__, "failed"
            if not isinstance(error, DosselError | OSError | MemoryError):
                raise
        finally:
            _notices.removeHandler(self)

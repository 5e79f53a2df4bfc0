"""Try a function on one item, the same way on a thread and on a cluster."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from dossel.errors import DosselError, OutputError, WeightsError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of an item that could not be done."""

    cause: str

    def without(self, path: Path) -> str:
        """The cause, for a list that already names the file."""
        cause = self.cause.removeprefix(f"Cannot read {path}: ")
        return (cause[:1].upper() + cause[1:]).encode(errors="backslashreplace").decode()


def attempt[Item, Result](function: Callable[[Item], Result], item: Item) -> Result | Failure:
    """A bad item fails alone. What would fail every item, such as a full disk, is raised."""
    try:
        return function(item)
    except OutputError, WeightsError:
        raise
    except DosselError as error:
        return Failure(str(error))
    except OSError as error:
        return Failure(f"Cannot be read: {error.strerror or error}.")
    except MemoryError:
        return Failure("This machine ran out of memory on it. Try a lower --jobs.")
    except Exception as error:  # a decoder's surprise must not end a night's work
        logging.getLogger("dossel").debug("Unexpected error on %s", item, exc_info=True)
        return Failure(f"Unexpected {type(error).__name__}: {error}")

"""The one way that Dossel compiles a function with Numba."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` to run without the GIL, and cache it on disk.

    Kernels that call each other belong in one file: the cache does not see changes elsewhere.
    """
    return _compile(function, fastmath=False)


def loose_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that may reorder floating-point sums, so that its loops vectorise."""
    return _compile(function, fastmath=True)


def _compile[F: Callable[..., Any]](function: F, fastmath: bool) -> F:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable: compile in every process
        return cast(F, numba.njit(**options)(function))


class _FirstCompileNotice(event.Listener):
    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("dossel."):
            self.told = True
            logging.getLogger("dossel").info(
                "Compiling kernels for this machine. This happens once, and takes some seconds."
            )

    def on_end(self, ended: Any) -> None:
        """Only the start is worth telling."""


event.register("numba:compile", _FirstCompileNotice())

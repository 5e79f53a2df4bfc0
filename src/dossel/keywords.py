"""Keyword options that several functions share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import get_type_hints

from dossel.errors import InputError


def with_keywords[**P, R](listed: type) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Put the fields of `listed` in the place of a function's `**options`.

    `help()` and Typer then show each one, and a misspelt one is a TypeError. A flag is False by
    default, and the others are None.
    """
    types = get_type_hints(listed)
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if types[name] is bool else None,
            annotation=annotation,
        )
        for name, annotation in get_type_hints(listed, include_extras=True).items()
    ]

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function)
        signature = signature.replace(parameters=[*signature.parameters.values()][:-1] + shared)

        @wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            return function(*bound.args, **bound.kwargs)

        checked.__dict__["__signature__"] = signature
        return checked

    return decorate


def refuse_options(cause: str, **options: object) -> None:
    """An option that would have no effect is a mistake worth hearing of."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} {cause}.")

"""Check the arrays of a stored classifier: the file may be a stranger's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.errors import InputError

Stored = Mapping[str, NDArray[Any]]


def checked(
    arrays: Stored,
    name: str,
    dtype: type[np.generic],
    shape: tuple[int | range, ...],
    low: float,
    high: float,
) -> NDArray[Any]:
    """The stored array `name`, if its type, shape and every value are as stated."""
    array = arrays.get(name)
    sizes = [size if isinstance(size, range) else (size,) for size in shape]
    if array is None or array.dtype != dtype or array.ndim != len(shape):
        raise damaged(f"its array {name!r} is missing or of the wrong type")
    if any(size not in allowed for size, allowed in zip(array.shape, sizes, strict=True)):
        raise damaged(f"its array {name!r} cannot have the shape {array.shape}")
    if not low <= array.min().item() <= array.max().item() <= high:  # NaN fails too
        raise damaged(f"its array {name!r} has values outside {low:g} to {high:g}")
    return np.require(array, requirements=("C", "A", "W"))


def damaged(cause: str) -> InputError:
    return InputError(f"The model is damaged: {cause}.")

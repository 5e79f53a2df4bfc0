"""JSON label files: load one within limits, and take typed values from it."""

import json
import re
from pathlib import Path
from typing import Any

from dossel.errors import InputError, LimitError
from dossel.imagery.formats import open_file

Document = dict[str, Any]

MAX_JSON_BYTES = 512 * 2**20
_KINDS = {list: "a list", dict: "an object", str: "text", int: "a whole number"}


def load_document(path: Path) -> Document:
    """Raises InputError with a bare cause, as does `member`."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise LimitError(f"it is over the limit of {MAX_JSON_BYTES // 2**20} MB for JSON labels")
    try:
        with open_file(path) as file:
            document = json.load(file)
    except RecursionError:
        raise LimitError("it is nested deeper than any label file") from None
    except UnicodeDecodeError:
        raise InputError("it is not Unicode text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"it is not valid JSON ({error})") from None
    if not isinstance(document, dict):
        raise InputError("it is JSON, but not LabelMe, COCO or GeoJSON")
    return document


def member[T](holder: object, key: str, kind: type[T]) -> T:
    value = holder.get(key) if isinstance(holder, dict) else None
    if kind is int and re.fullmatch("[0-9]{1,18}", as_name(value)):  # also "640" and 640.0
        value = int(as_name(value))
    if not isinstance(value, kind):
        raise InputError(f"{key!r} is missing, or is not {_KINDS[kind]}")
    return value


def as_name(value: object) -> str:
    """A class name from a file's text or code: 3 and 3.0 are both "3". Empty if there is none."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None or value != value else " ".join(str(value).split())

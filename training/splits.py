"""Which pictures teach, which choose settings, and which are only ever scored."""

import re
import zlib
from typing import Literal

Split = Literal["train", "tune", "test"]


def split_of(name: str) -> Split:
    """`name` is a path under the data folder. Neighbours can show one place, so blocks go whole."""
    source, number = name.split("/")[0], int(re.findall(r"\d+", name)[-1])
    if source in ("woods", "scenes"):  # each hundred is one scale
        within = (number - 1) % 100
        return "test" if 40 <= within < 60 else "tune" if within >= 88 else "train"
    if source in ("planet", "wild"):  # a plot's green and dry pictures share its number
        luck = zlib.crc32(str(number).encode()) % 100
        return "test" if luck < 25 else "tune" if luck < 40 else "train"
    if source == "dubai":  # the class maps are scored on the other parts
        return "train" if number in (1, 5, 9) else "test"
    return "train"  # GEOMA is scored by training without one flight

"""Which of a raster's bands are red, green and blue."""

import re
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from dossel.tables import plain

COLOURS = ("red", "green", "blue")
# Tried in order, on a band's description with no case, accents, spaces or punctuation.
_ROLES = {
    "alpha": r"alpha|alfa",
    "invisible": r"edge|borda|infra|nir|swir|lwir|thermal|coastal|^(re|n|ir)$",
    "red": r"red|vermelh|rojo|^r$",
    "green": r"green|verde|^g$",
    "blue": r"blue|azul|^b$",
}
_NUMBERED = re.compile(r"(?:^|[^a-z])b(?:anda?[ _]?)?0?(\d\d?)a?(?:$|[^a-z\d])")
_NANOMETRES = {"blue": range(450, 510), "green": range(540, 585), "red": range(620, 690)}
_DECISIVE = 1.12
"""How many times the spread of one end of the spectrum must be the other's."""


def band_roles(descriptions: Sequence[str | None], marks: Sequence[str]) -> list[str | None]:
    """Each band's role, by its description or else its colour interpretation; None if unknown."""
    described = _satellite_roles(descriptions) or [_role(text or "") for text in descriptions]
    marked = [_role(mark) if mark != "undefined" else None for mark in marks]
    # GDAL marks any three or four 8-bit bands as RGB or RGBA, whatever they hold.
    return [
        role or (None if mark in described else mark)
        for role, mark in zip(described, marked, strict=True)
    ]


def _role(text: str) -> str | None:
    words = [plain(word) for word in (text, *re.split(r"[\W_]+", text))]
    for role, pattern in _ROLES.items():
        # A colour is a whole word, or starts one: "filtered" is not red.
        find = re.search if role == "invisible" else re.match
        if any(find(pattern, word) for word in (words if len(words) < 3 else _long(words))):
            return role
    if wavelength := re.search(r"(?<![\d.])(\d{3,4})(?:\.\d+)? ?n(m|anomet)", text.lower()):
        return next(
            (c for c, span in _NANOMETRES.items() if int(wavelength[1]) in span), "invisible"
        )
    return None


def _long(words: list[str]) -> list[str]:
    return [word for word in words if len(word) > 1]


def _satellite_roles(descriptions: Sequence[str | None]) -> list[str | None] | None:
    """Sentinel-2 and Landsat 8 number blue, green and red 2 to 4; older Landsats, 1 to 3."""
    found = [_NUMBERED.search((text or "").lower()) for text in descriptions]
    numbers = [int(match[1]) if match else None for match in found]
    known = {number for number in numbers if number}
    if len(known) < 3 or known in ({1, 2, 3}, {1, 2, 3, 4}) or not known & {2, 3, 4}:
        return None  # many programs count any bands from b1
    if any(_role(text or "") in COLOURS for text in descriptions):
        return None
    is_old_landsat = known == {1, 2, 3, 4, 5, 7} or "ST_B6" in descriptions
    colours = dict(zip((3, 2, 1) if is_old_landsat else (4, 3, 2), COLOURS, strict=True))
    return [colours.get(number, "invisible") if number else None for number in numbers]


def red_comes_first(sample: NDArray[Any]) -> bool | None:
    """Whether three rows of values are red, green and blue, or the reverse. None if in doubt.

    Haze evens out blue, while soil and leaves differ most in red: over land, red spreads wider.
    """
    if not sample.size:
        return True
    first, _, third = sample.std(axis=1, dtype=float)
    if max(first, third) < _DECISIVE * min(first, third):
        return True if (sample[0] == sample[2]).all() else None
    return bool(first >= third)

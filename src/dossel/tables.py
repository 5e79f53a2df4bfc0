"""Read a CSV file however a spreadsheet saved it, and write one that is safe to open in one."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

from dossel.errors import InputError, LimitError

MAX_TEXT_BYTES = 128_000_000
MAX_TITLE_LINES = 50
MAX_HEADER_CHARACTERS = 20_000

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_UNIT = re.compile(r"(?:[\W_]+(?:m|meters|metres|metros|deg|degrees|graus|dd|wgs ?84))+\W*$")

Columns = Mapping[str, Sequence[str]]
"""The headings that people give each column, the most telling first."""


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        """The cell's text, which is empty if the file has no such column."""
        return self.cells.get(column, "")

    def error(self, complaint: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {complaint}")


def read_text(path: Path) -> str:
    """A text file from any editor or spreadsheet: UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size or MAX_TEXT_BYTES, MAX_TEXT_BYTES) + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_TEXT_BYTES:
        raise LimitError(f"{path} is past the limit of {MAX_TEXT_BYTES // 10**6} MB for text.")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive, not text. Save it as CSV.")
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def plain(text: str) -> str:
    """`text` without what typists vary: letter case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def read_table(path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names the `required` columns, but for empty ones."""
    stream = io.StringIO(read_text(path), newline="")
    try:
        for number, line in enumerate(islice(stream, MAX_TITLE_LINES), start=1):
            for separator in ",;\t|" if len(line) <= MAX_HEADER_CHARACTERS else ():
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                places = _places(header, columns)
                if all(column in places for column in required):
                    return list(_rows(path, stream, separator, number, header, places))
    except csv.Error as error:
        raise InputError(f"{path} is not well-formed CSV: {error}.") from error
    raise InputError(f"{path} needs a header row with the columns {', '.join(required)}.")


def _places(header: Sequence[str], columns: Columns) -> dict[str, list[int]]:
    """Where each column is. A heading may be there twice."""
    headings = [plain(_UNIT.sub("", cell[:80].casefold())) for cell in header]
    places = {}
    for column, names in columns.items():
        if name := next((name for name in map(plain, names) if name in headings), ""):
            places[column] = [at for at, heading in enumerate(headings) if heading == name]
    return places


def _rows(
    path: Path,
    lines: Iterable[str],
    separator: str,
    header_line: int,
    header: Sequence[str],
    places: Mapping[str, Sequence[int]],
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    for record in reader:
        cells: dict[str, str] = {}
        row = Row(path, header_line + reader.line_num, cells)
        if record == header:  # two files pasted together
            continue
        if "".join(record[len(header) :]).strip():
            raise row.error(f"more cells than headings. Quote any cell that holds {separator!r}.")
        for column, spots in places.items():
            texts = {_unguard(record[at].strip()) for at in spots if at < len(record)} - {""}
            if len(texts) > 1:
                raise row.error(f"two columns are named {column}, and they differ.")
            cells[column] = texts.pop() if texts else ""
        if any(cells.values()):
            yield row


def _unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def read_times(rows: Sequence[Row], column: str) -> list[str | None]:
    """A column as ISO 8601 times. If it cannot be read without a guess, say so and give none."""
    readings = [[_time(row[column], first) for row in rows] for first in (True, False)]
    # Day and month come in one order throughout a file, so one 13th settles it for all.
    best, other = sorted(readings, key=lambda times: times.count(None))
    for row, time, rival in zip(rows, best, other, strict=True):
        if row[column] and time is None:
            trouble = "is not a date and time"
        elif time != rival and best.count(None) == other.count(None):
            trouble = "could have the day or the month first"
        else:
            continue
        advice = "so this column is left out. Write times like 2024-06-30 14:05:00."
        logging.getLogger("dossel").warning(row.error(f"{row[column][:40]!r} {trouble}, {advice}"))
        return [None] * len(rows)
    return best


def _time(text: str, day_first: bool) -> str | None:
    from dateutil import parser

    if not text or len(text) > 40:
        return None
    text = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text)  # as copied from EXIF
    numeric = re.match(r"(\d\d?)[/.-](\d\d?)[/.-]\d\d", text)
    if numeric and int(numeric[2 if day_first else 1]) > 12:
        return None
    try:
        moment = parser.parse(
            text,
            default=datetime.min,
            dayfirst=bool(numeric) and day_first,
            tzinfos=lambda name, offset: offset,
        )
        return moment.isoformat() if moment.year > 1900 else None
    except ValueError, ArithmeticError:
        return None


def table_text(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, excel: bool = False
) -> str:
    """CSV in which no text can run as a formula. Pass numbers as numbers, and None for nothing.

    `excel` adds the byte-order mark without which Excel garbles UTF-8. A program that reads plain
    UTF-8 takes the mark for a part of the first heading, so tables for programs go without.
    """
    stream = io.StringIO()
    stream.write("\N{BYTE ORDER MARK}" if excel else "")
    writer = csv.writer(stream)
    writer.writerow(map(_guard, header))
    writer.writerows(map(_guard, row) for row in rows)
    return stream.getvalue()


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

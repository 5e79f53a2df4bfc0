"""The dossier: a page for each confirmed sighting, with its evidence and checksums, in one ZIP."""

import hashlib
import io
import logging
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from dossel.errors import DosselError, InputError
from dossel.files import DRAFT, replacing
from dossel.geo.coordinates import dms
from dossel.geo.crs import utm
from dossel.geo.tags import camera_name
from dossel.imagery.contents import DOSSIER
from dossel.reports.export import shape_of, write_export, write_table
from dossel.reports.export_coverage import write_coverage
from dossel.reports.export_entries import COLUMNS, list_entries
from dossel.reports.overview import overview
from dossel.reports.pages import render
from dossel.reports.survey_page import cards_of
from dossel.sightings.records import FrameRecord
from dossel.store.run import Run
from dossel.store.sources import sha256

SUMS = "SHA256SUMS"
# Without these, a video or a plain TIFF has no position.
_SIDECARS = (".srt", ".SRT", ".tfw", ".jgw", ".pgw", ".wld", ".prj")
_NOT_ON_WINDOWS = re.compile('[\\\\:*?"<>|\0-\x1f\x7f\ud800-\udfff]')


@dataclass(frozen=True)
class Original:
    frame: FrameRecord
    state: Literal["intact", "unchecked", "missing", "changed"]
    """Unchecked if the run kept no checksum of it. The last two are not in the dossier."""
    member: str = ""
    """Its name in the ZIP."""
    sha256: str = ""
    """As it is now."""


def write_dossier(run: Run, path: Path) -> int:
    """Returns the number of sightings in it."""
    ranked = list(enumerate(run.sightings(), start=1))  # numbered as in the report and exports
    confirmed = [(number, sighting) for number, sighting in ranked if sighting.confirmed]
    if not confirmed:
        raise InputError(
            f"Nothing is confirmed yet: review the run with `dossel open {run.folder}`."
        )
    common = {
        "settings": run.settings,
        "notices": run.notices,
        "since": run.since,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    with replacing(path) as draft, ZipFile(draft, "w") as file:
        file.comment, archive = DOSSIER, _Archive(file)
        originals = archive.add_originals(f for _, one in confirmed for f in one.frames)
        pages = {number: f"sightings/{number:03}.html" for number, _ in confirmed}
        for number, sighting in confirmed:
            main, place = originals[sighting.frame.source], sighting.place
            page = render(
                "dossier_page.html",
                card=cards_of(run, [(number, sighting)])[0],
                originals=list(
                    dict.fromkeys([main, *(originals[f.source] for f in sighting.frames)])
                ),
                camera_name=camera_name(sighting.frame.source) if main.member else "",
                degrees=place and dms(*place.position),
                utm=place and utm(*place.position),
                **common,
            )
            archive.add(pages[number], page.encode())
        for table in _tables(run, path.parent):
            archive.add(table.name, table.read_bytes())
        index = render(
            "dossier.html",
            overview=overview(run, confirmed, pages),
            confirmed=confirmed,
            pages=pages,
            originals=list(originals.values()),
            **common,
        )
        archive.add("index.html", index.encode())
        archive.add(SUMS, "".join(f"{d}  {name}\n" for name, d in archive.sums.items()).encode())
    for original in originals.values():
        if not original.member:
            logging.getLogger("dossel").warning(
                "The original %s is %s, and the dossier says so.",
                original.frame.source,
                original.state,
            )
    return len(confirmed)


def _tables(run: Run, folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder) as scratch:
        yield from write_export(run, Path(scratch, "sightings.csv"), True)
        listed, layer = list_entries(run, confirmed=True), Path(scratch, "sightings.gpkg")
        shapes = [shape_of(entry, one, "outline") if one.place else None for entry, one in listed]
        write_table(layer, "sightings", COLUMNS, [entry.values() for entry, _ in listed], shapes)
        yield layer
        if (coverage := run.covered()) and len(coverage.views):
            write_coverage(run, ground := Path(scratch, "coverage.gpkg"), overwrite=False)
            yield ground


class _Archive:
    """Each checksum is of the very bytes that went in."""

    def __init__(self, file: ZipFile) -> None:
        self._file, self.sums, self._taken = file, dict[str, str](), set[str]()

    def add(self, name: str, content: bytes) -> None:
        member = ZipInfo(name, datetime.now().timetuple()[:6])
        member.compress_type, member.file_size = ZIP_DEFLATED, len(content)
        self._write(member, io.BytesIO(content))

    def add_originals(self, frames: Iterable[FrameRecord]) -> dict[Path, Original]:
        """By source: all the moments of a video have one."""
        sources = {frame.source: frame for frame in sorted(frames, key=lambda one: one.order)}
        return {source: self._original(frame) for source, frame in sources.items()}

    def _original(self, frame: FrameRecord) -> Original:
        try:
            now = sha256(frame.source)
        except DosselError:
            return Original(frame, "missing")
        if frame.sha256 and now != frame.sha256:
            return Original(frame, "changed", sha256=now)
        name = self._copy(frame.source, PurePosixPath(frame.name).with_name(frame.source.name))
        if self.sums[name] != now:
            raise InputError(f"{frame.source} changed while it was being copied. Export again.")
        whole = f"{frame.source.suffix}.aux.xml"
        for suffix in (*_SIDECARS, whole):
            beside = frame.source.with_suffix(suffix)
            wanted = PurePosixPath(name).with_suffix(suffix)
            if beside.is_file() and str(wanted).casefold() not in self._taken:
                self._copy(beside, wanted.relative_to("originals"))
        return Original(frame, "intact" if frame.sha256 else "unchecked", name, now)

    def _copy(self, source: Path, wanted: PurePosixPath) -> str:
        parts = (_NOT_ON_WINDOWS.sub("_", part) for part in wanted.parts if part.strip("./"))
        safe = PurePosixPath("originals", *parts)
        names = (str(safe.with_stem(f"{safe.stem}~{n}") if n > 1 else safe) for n in count(1))
        name = next(name for name in names if name.casefold() not in self._taken)
        member = ZipInfo.from_file(source, name, strict_timestamps=False)
        member.compress_type = ZIP_STORED
        with source.open("rb") as content:
            self._write(member, content)
        return name

    def _write(self, member: ZipInfo, content: IO[bytes]) -> None:
        digest, member.external_attr = hashlib.sha256(), 0o100644 << 16
        with self._file.open(member, "w") as packed:
            while block := content.read(2**20):
                packed.write(block)
                digest.update(block)
        self.sums[member.filename] = digest.hexdigest()
        self._taken.add(member.filename.casefold())

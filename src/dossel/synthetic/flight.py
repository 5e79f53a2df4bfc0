"""A small drawn flight: overlapping, geotagged photos cut from one landscape."""

import io
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from dossel.arrays import Bytes
from dossel.files import StrPath, write_file
from dossel.synthetic.frame import under_cloud
from dossel.synthetic.landscape import ROOFS, Landscape

FRAMES = 24
RESOLUTION = 0.5
"""Metres per pixel."""

_ROWS, _COLS = 480, 640
_FRAMES_PER_LINE, _AHEAD, _ASIDE, _DRIFT = 8, 400, 590, 24
_CLOUDED = 8
_ORIGIN = (-5.8214, -61.9372)
_METRES_PER_DEGREE = (110_586, 110_749)  # of latitude and of longitude, at the origin
_BEARING = 290.0  # of the landscape's top edge
_FOCAL_35MM = 24
_TAKE_OFF = datetime(2024, 7, 18, 10, 42)


@dataclass(frozen=True, eq=False)
class DrawnFrame:
    path: Path
    labels: Bytes
    """1 vegetation, 2 water, 3 other. Sand and cloud are 0."""
    latitude: float
    longitude: float
    yaw: float


def draw_flight(
    folder: StrPath, frames: int = FRAMES, seed: int = 0, *, earlier: StrPath | None = None
) -> list[DrawnFrame]:
    """Write the first `frames` of 24 JPEGs, flown in three lines, replacing any of their names.

    The second shows a clearing, the fourth a boat, and the ninth is lost to cloud. The folder
    `earlier` gets the same flight a month before, when there was less to find.
    """
    corners = [_corner(number) for number in range(min(frames, FRAMES))]
    right, bottom = np.max(corners, axis=0)
    land = Landscape((int(bottom) + _ROWS, int(right) + _COLS), seed)
    _settle(land)
    ground, truth = land.render()
    drawn = _fly(Path(folder), corners, ground, truth, land.rng, _TAKE_OFF)
    if earlier is not None:
        _fly(
            Path(earlier), corners, _last_month(ground), truth, land.rng, _TAKE_OFF - timedelta(30)
        )
    return drawn


def reserve() -> str:
    """GeoJSON of a protected area that takes in the flight's last line."""
    ring = [_position(x, y)[::-1] for x, y in ((1230, 0), (1230, 3280), (1840, 3280), (1840, 0))]
    shape = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    return json.dumps(
        {"type": "Feature", "properties": {"name": "Drawn reserve"}, "geometry": shape}
    )


def _fly(
    folder: Path,
    corners: Sequence[tuple[int, int]],
    ground: Bytes,
    truth: Bytes,
    rng: np.random.Generator,
    take_off: datetime,
) -> list[DrawnFrame]:
    drawn = []
    for number, (left, top) in enumerate(corners):
        # A frame's top points the way that the aircraft flies: down the landscape, then back up.
        turns = 0 if number // _FRAMES_PER_LINE % 2 else 2
        window = np.s_[top : top + _ROWS, left : left + _COLS]
        pixels, labels = (np.rot90(plane[window], turns).copy() for plane in (ground, truth))
        if number == _CLOUDED:
            pixels, labels = under_cloud(rng, pixels, labels)
        frame = DrawnFrame(
            folder / f"DJI_{number + 1:04}.JPG",
            labels,
            *_position(left + _COLS / 2, top + _ROWS / 2),
            yaw=(_BEARING + 90 * turns + 180) % 360 - 180,
        )
        write_file(frame.path, _photo(pixels, frame, take_off + timedelta(seconds=10 * number)))
        drawn.append(frame)
    return drawn


def _last_month(ground: Bytes) -> Bytes:
    """In warmer light, with forest for the logging track, the camp and half of the farm's plot."""
    past = cv2.transform(ground, np.diag([1.08, 1.0, 0.92]))
    for x, y, width, height in (
        (1390, 470, 460, 250),
        (1480, 2790, 100, 100),
        (150, 585, 140, 200),
    ):
        felled = past[y : y + height, x : x + width]
        felled[:] = past[850 : 850 + len(felled), : felled.shape[1]]
    return np.asarray(past, np.uint8)


def _corner(number: int) -> tuple[int, int]:
    line, step = divmod(number, _FRAMES_PER_LINE)
    if line % 2:
        step = _FRAMES_PER_LINE - 1 - step
    return line * _ASIDE + round(_DRIFT * (1 + math.sin(number * 0.9)) / 2), step * _AHEAD


def _settle(land: Landscape) -> None:
    river = [(-200, 1330), (350, 1480), (640, 1440), (800, 1900), (1250, 1780), (1560, 1960)]
    land.river([*river, (2000, 1700)], 170)
    land.sandbank([(1370, 1805), (1560, 1858), (1760, 1765)], 52)
    land.glint((1400, 1900), 90)
    land.boat((300, 1445), 30, 8)

    # A farm at the end of a road.
    land.meadow((450, 600), 62)
    land.clearing((290, 670), (210, 140), -14)
    land.road([(-30, 500), (150, 560), (330, 545), (440, 585)], 8)
    land.hut((462, 572), (24, 15), 18, ROOFS[0])
    land.hut((470, 616), (16, 12), 18, ROOFS[1])

    # A village on the bank.
    land.meadow((960, 1730), 62)
    land.meadow((1040, 1722), 48)
    for number, (x, y) in enumerate([(925, 1738), (962, 1712), (998, 1736), (1046, 1716)]):
        land.hut((x, y), (21 - number, 13), -12 + 9 * number, ROOFS[number])

    # A logging track and its yard.
    land.clearing((1440, 650), (46, 30), 30)
    land.road([(1860, 520), (1700, 540), (1640, 700), (1540, 610), (1445, 650)], 4)

    # A camp with no road to it, where two frames overlap.
    land.meadow((1530, 2840), 27)
    land.hut((1530, 2840), (17, 12), 35, ROOFS[3])

    for centre, radius in [((960, 2700), 170), ((800, 260), 110), ((200, 2250), 130)]:
        land.cloud_shadow(centre, radius)


def _position(x: float, y: float) -> tuple[float, float]:
    cos, sin = math.cos(math.radians(_BEARING)), math.sin(math.radians(_BEARING))
    north, east = RESOLUTION * (-x * sin - y * cos), RESOLUTION * (x * cos - y * sin)
    return _ORIGIN[0] + north / _METRES_PER_DEGREE[0], _ORIGIN[1] + east / _METRES_PER_DEGREE[1]


def _photo(pixels: Bytes, frame: DrawnFrame, time: datetime) -> bytes:
    """A JPEG tagged as a DJI drone tags it."""
    exif = Image.Exif()
    exif.update({Base.Make: "Dossel", Base.Model: "Synthetic flight"})
    exif[IFD.Exif] = {
        Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}",
        Base.FocalLengthIn35mmFilm: _FOCAL_35MM,
        Base.ExifImageWidth: _COLS,
        Base.ExifImageHeight: _ROWS,
    }
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: _sexagesimal(-frame.latitude),
        GPS.GPSLongitudeRef: "W",
        GPS.GPSLongitude: _sexagesimal(-frame.longitude),
    }
    height = RESOLUTION * _FOCAL_35MM * math.hypot(_ROWS, _COLS) / math.hypot(24, 36)
    xmp = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/"
        drone-dji:RelativeAltitude="{height:+.2f}" drone-dji:GimbalYawDegree="{frame.yaw:+.2f}"
        drone-dji:GimbalPitchDegree="-90.00" drone-dji:GimbalRollDegree="+0.00"/>
        </rdf:RDF></x:xmpmeta>"""
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=90, exif=exif, xmp=xmp.encode())
    return jpeg.getvalue()


def _sexagesimal(degrees: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(degrees * 3600, 60)
    return *divmod(minutes, 60), round(seconds, 4)

"""Read a camera from a photo's EXIF and XMP tags."""

import math
import re
import warnings
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image, JpegImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from dossel.geo.camera import Camera, flying_height, gimbal_camera
from dossel.geo.coordinates import is_fix
from dossel.geo.xmp import read_xmp

_FULL_FRAME_DIAGONAL_MM = 43.27
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}

Tags = Mapping[Any, Any]

# Pillow warns of each damaged tag; here a damaged tag is just a missing one.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


def read_camera(path: Path) -> Camera:
    """What a photo's EXIF and XMP tags say. A file with none, or with broken ones, says nothing."""
    try:
        with Path(path).open("rb") as file:
            size, main, packet = _header(file)
            exif, gps = {**main, **main.get_ifd(IFD.Exif)}, main.get_ifd(IFD.GPSInfo)
    except Exception:  # Pillow raises many kinds; the loader is the one to name a file's fault
        return Camera()
    if not (exif or packet):
        return Camera()
    xmp = read_xmp(packet)
    orientation = int(_number(exif, Base.Orientation) or 1)
    lens = Camera(
        time=_time(exif, xmp),
        focal=_focal(exif, xmp, size),
        orientation=orientation if 2 <= orientation <= 8 else None,
    )
    height = flying_height(_number(xmp, "dji:RelativeAltitude", "sensefly:Height"), "take-off")
    return lens.updated(_position(gps, xmp)).updated(_attitude(exif, gps, xmp)).updated(height)


def _header(file: BinaryIO) -> tuple[tuple[int, int], Image.Exif, bytes]:
    """Width and height as stored, EXIF and XMP, without decoding a pixel."""
    magic, exif = file.read(2), Image.Exif()
    file.seek(0)
    if magic in (b"II", b"MM"):  # directly, since Pillow opens only some TIFF band layouts
        exif.load_from_fp(file)
        size = int(exif[Base.ImageWidth]), int(exif[Base.ImageLength])
        packet = exif.get(Base.XMLPacket, b"")
    else:
        photo = (
            JpegImagePlugin.JpegImageFile(file)  # `open` would object to a 100 MP photo
            if magic == b"\xff\xd8"
            else Image.open(file, formats=("PNG", "WEBP"))
        )
        exif.load(photo.info.get("exif", b""))
        size, packet = photo.size, photo.info.get("xmp", b"")
    if isinstance(packet, tuple) and len(packet) == 1:
        packet = packet[0]
    return size, exif, packet.encode() if isinstance(packet, str) else bytes(packet)


def _number(tags: Tags, *keys: object) -> float | None:
    """The first of these tags that holds a sane number."""
    for key in keys:
        try:
            if abs(value := float(tags[key])) < 1e9:
                return value
        except LookupError, TypeError, ValueError, ArithmeticError:
            continue
    return None


def _position(gps: Tags, xmp: Tags) -> Camera:
    in_exif = (
        _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef), "NS"),
        _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef), "EW"),
    )
    in_xmp = (
        _number(xmp, "dji:GpsLatitude", "dji:Latitude", "sensefly:Latitude"),
        _number(
            xmp, "dji:GpsLongitude", "dji:GpsLongtitude", "dji:Longitude", "sensefly:Longitude"
        ),
    )
    if gps.get(GPS.GPSStatus) == "V" or xmp.get("dji:GpsStatus") == "Invalid":
        return Camera()
    for latitude, longitude in (in_exif, in_xmp):
        if latitude is not None and longitude is not None and is_fix(latitude, longitude):
            accuracy = _number(gps, GPS.GPSHPositioningError) or _number(
                xmp, "camera:GPSXYAccuracy"
            )
            return Camera(latitude, longitude, accuracy_m=abs(accuracy) if accuracy else None)
    return Camera()


def _degrees(parts: object, reference: object, sides: str) -> float | None:
    """None without the hemisphere: assuming one would put the Amazon in Asia."""
    letter = reference.decode("latin-1") if isinstance(reference, bytes) else str(reference or "")
    sign = {sides[0]: 1, sides[1]: -1}.get(letter.strip().upper()[:1])
    listed = dict(enumerate(parts if isinstance(parts, tuple) else (parts,)))
    values = [value for at in listed if (value := _number(listed, at)) is not None]
    if not sign or not 0 < len(values) == len(listed) <= 3:
        return None
    return sign * sum(abs(value) / 60.0**at for at, value in enumerate(values))


def _attitude(exif: Tags, gps: Tags, xmp: Tags) -> Camera:
    yaw, pitch, roll = (
        _number(xmp, f"dji:Gimbal{axis}Degree") for axis in ("Yaw", "Pitch", "Roll")
    )
    if yaw is not None:
        camera = gimbal_camera(yaw, pitch, roll)
    else:  # the aircraft's yaw has no 180-degree flip for the gimbal's roll to undo
        tilt = _aircraft_tilt(exif, xmp) if pitch is None else Camera(pitch=pitch)
        camera = tilt.updated(_aircraft_yaw(gps, xmp))
    # These viewers save a photo when someone turns it, and leave its yaw as it was.
    if camera.yaw is not None and "Windows Photo" in str(exif.get(Base.Software)):
        return camera.updated(Camera(yaw_source="turned"))
    return camera


def _aircraft_tilt(exif: Tags, xmp: Tags) -> Camera:
    """A camera fixed in the belly looks straight down when the aircraft is level."""
    nose = _number(xmp, "camera:Pitch", "sensefly:PitchAngle")
    roll = _number(xmp, "camera:Roll", "sensefly:RollAngle")
    if roll and "camera:Roll" in xmp and "sensefly" in str(exif.get(Base.Make)).lower():
        roll = -roll  # as OpenDroneMap reads these cameras
    return Camera() if nose is None else Camera(pitch=nose - 90, roll=roll)


def _aircraft_yaw(gps: Tags, xmp: Tags) -> Camera:
    # Magnetic north is up to 20 degrees off in the Amazon.
    is_true = gps.get(GPS.GPSImgDirectionRef) != "M"
    for source, bearing in (
        ("aircraft", _number(xmp, "dji:FlightYawDegree", "camera:Yaw")),
        ("course", _number(xmp, "sensefly:Heading")),
        ("compass", _number(gps, GPS.GPSImgDirection) if is_true else None),
    ):
        if bearing is not None:
            return Camera(yaw=bearing % 360, yaw_source=source)
    return Camera()


def _focal(exif: Tags, xmp: Tags, size: tuple[int, int]) -> float | None:
    """The focal length in this file's pixels, which may be fewer than the camera wrote."""
    if (_number(exif, Base.DigitalZoomRatio) or 1) > 1.01:
        return None  # makers disagree on whether the other tags include the zoom
    written = max(_number(exif, tag) or 0 for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
    shrunk = max(size) / written if written > 0 else 1
    millimetres = _number(exif, Base.FocalLength) or 0
    density = _number(exif, Base.FocalPlaneXResolution) or 0
    unit = _MM_PER_UNIT.get(int(_number(exif, Base.FocalPlaneResolutionUnit) or 2), math.inf)
    sensor_width = 2 * (_number(xmp, "dji:CalibratedOpticalCenterX") or math.inf)
    equivalent = _number(exif, Base.FocalLengthIn35mmFilm) or 0
    candidates = (
        (_number(xmp, "dji:CalibratedFocalLength") or 0) * max(size) / sensor_width,
        millimetres * density / unit * shrunk,
        equivalent * math.hypot(*size) / _FULL_FRAME_DIAGONAL_MM,
    )
    # A view wider than about 135 degrees is a fisheye or a wrong tag.
    return next((focal for focal in candidates if 0 < max(size) / 5 < focal < 1e7), None)


def _time(exif: Tags, xmp: Tags) -> str | None:
    try:
        return datetime.fromisoformat(xmp["sensefly:UTCTime"]).replace(tzinfo=UTC).isoformat()
    except KeyError, ValueError:
        pass
    stamp, fraction, zone = (
        str(exif.get(tag, "")).strip("\0 ")
        for tag in (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal)
    )
    stamp = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", stamp)
    stamp += f".{fraction}" if fraction.isdecimal() else ""
    stamp += zone if re.fullmatch(r"[+-]\d\d:\d\d", zone) else ""
    try:
        return datetime.fromisoformat(stamp).isoformat()
    except ValueError:
        return None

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

from dossel.geo.camera import Camera, fixed_camera, flying_height, gimbal_camera
from dossel.geo.checks import disagree, written
from dossel.geo.coordinates import is_fix, parse_degrees, side_letter
from dossel.geo.xmp import read_xmp

# Of each list, the first that is present wins.
_LATITUDE = ("dji:GpsLatitude", "dji:Latitude", "sensefly:Latitude", "skydio:Latitude")
_LONGITUDE = (
    *("dji:GpsLongitude", "dji:GpsLongtitude", "dji:Longitude"),
    *("sensefly:Longitude", "skydio:Longitude"),
)
_HEIGHT = ("dji:RelativeAltitude", "sensefly:Height", "camera:AboveGroundAltitude")
_GIMBAL = [
    (f"dji:Gimbal{axis}Degree", f"parrot:Camera{axis}Degree", f"skydio:CameraOrientationNED/{axis}")
    for axis in ("Yaw", "Pitch", "Roll")
]
_PANNING = ("ZH", "ZENMUSE", "M30", "FC65", "FC550", "FC350", "FC4280", "XT2", "EP800", "L2", "H30")
"""The models of DJI's cameras whose gimbals turn freely, and so need not face the nose."""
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
    height = flying_height(_number(xmp, *_HEIGHT), "take-off")
    parts = lens, _position(exif, gps, xmp), _attitude(exif, gps, xmp), height
    return Camera(**{name: value for part in parts for name, value in part.state.items()})


def camera_name(path: Path) -> str:
    """The make, model and serial number in a photo's tags, as far as it has them."""
    try:
        with path.open("rb") as file:
            main = _header(file)[1]
            exif = {**main, **main.get_ifd(IFD.Exif)}
    except Exception:  # as in `read_camera`
        return ""
    make, model, serial = (
        str(exif.get(tag) or "").partition("\0")[0].strip()
        for tag in (Base.Make, Base.Model, Base.BodySerialNumber)
    )
    name = model if model.upper().startswith(make.upper()) else f"{make} {model}".strip()
    return f"{name} ({serial})" if name and serial else name


def _header(file: BinaryIO) -> tuple[tuple[int, int], Image.Exif, bytes]:
    """Width and height as stored, EXIF and XMP, without decoding a pixel."""
    magic, exif = file.read(12), Image.Exif()
    file.seek(0)
    if magic[:2] in (b"II", b"MM"):  # directly, since Pillow opens only some TIFF band layouts
        exif.load_from_fp(file)
        size = int(exif.get(Base.ImageWidth, 0)), int(exif.get(Base.ImageLength, 0))
        packet = exif.get(Base.XMLPacket, b"")
        if Base.Make in exif and not file.name.lower().endswith((".tif", ".tiff")):
            import rawpy

            with rawpy.imread(file.name) as raw:  # a raw file's first picture is its thumbnail
                size = raw.sizes.width, raw.sizes.height
    else:
        photo: Image.Image
        if magic[:2] == b"\xff\xd8":
            photo = JpegImagePlugin.JpegImageFile(file)  # `open` would object to a 100 MP photo
        elif magic[4:8] == b"ftyp" and magic[8:11] != b"avi":
            from pillow_heif import HeifImageFile

            photo = HeifImageFile(file)  # type: ignore[no-untyped-call]
        else:
            photo = Image.open(file, formats=("PNG", "WEBP", "AVIF"))
        exif.load(photo.info.get("exif") or b"")
        if turned := photo.info.get("original_orientation"):
            exif[Base.Orientation] = turned
        size, packet = photo.size, photo.info.get("xmp") or b""
    if isinstance(packet, tuple) and len(packet) == 1:
        packet = packet[0]
    return size, exif, packet.encode() if isinstance(packet, str) else bytes(packet)


def _number(tags: Tags, *keys: object) -> float | None:
    """The first of these tags that holds a sane number."""
    for key in keys:
        if (value := tags.get(key)) is None:
            continue
        try:
            if isinstance(value, str):  # perhaps a fraction, as Parrot writes
                above, _, below = value.replace(",", ".").partition("/")
                value = float(above) / float(below or 1)
            if abs(value := float(value)) < 1e9:
                return value
        except TypeError, ValueError, ArithmeticError:
            continue
    return None


def _position(exif: Tags, gps: Tags, xmp: Tags) -> Camera:
    # DJI marks good fixes as void; from other makers, a void one is where the camera last was.
    void = gps.get(GPS.GPSStatus) == "V" and not _text(exif, Base.Make).startswith(("DJI", "HASS"))
    if void or xmp.get("dji:GpsStatus") == "Invalid":
        return Camera(cause="Its tags say that the receiver had no fix.")
    (north, coarse), (east, rough) = (
        _degrees(gps.get(GPS.GPSLatitude), _text(gps, GPS.GPSLatitudeRef), "latitude"),
        _degrees(gps.get(GPS.GPSLongitude), _text(gps, GPS.GPSLongitudeRef), "longitude"),
    )
    pairs = [(north, east), (_number(xmp, *_LATITUDE), _number(xmp, *_LONGITUDE))]
    if "exif:GPSLatitude" in xmp and (north is None or east is None):  # as 5,49.284S
        north, east = (
            parse_degrees(xmp.get(f"exif:GPS{axis.title()}", "")[:80].replace(",", " "), axis)
            for axis in ("latitude", "longitude")
        )
        pairs.append((north, east))
    stated = _number(gps, GPS.GPSHPositioningError) or _number(xmp, "camera:GPSXYAccuracy")
    accuracy = max(abs(stated or 0), coarse, rough) or None
    fixes = [
        Camera(north, east, accuracy)
        for north, east in pairs
        if north is not None and east is not None and is_fix(north, east)
    ]
    if len(fixes) > 1 and disagree(*fixes[:2]):
        one, other = (written(fix.position) for fix in fixes[:2])
        return Camera(cause=f"Its tags give two positions: {one} and {other}.")
    if fixes or GPS.GPSLatitude not in gps:
        return fixes[0] if fixes else Camera()
    if not (gps.get(GPS.GPSLatitudeRef) and gps.get(GPS.GPSLongitudeRef)):
        return Camera(cause="Its tags do not say which hemisphere it is in.")
    return Camera(cause="Its position tags are zero or damaged: the receiver may have had no fix.")


def _text(tags: Tags, key: object) -> str:
    value = tags.get(key) or ""
    return (
        (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ").upper()
    )


def _degrees(parts: object, reference: str, axis: str) -> tuple[float | None, float]:
    """The angle, and the metres that its empty parts may hide.

    None without the hemisphere: assuming one would put the Amazon in Asia.
    """
    if isinstance(parts, str):
        parts = tuple(re.split(r"[,\s]+", parts.strip("\0 ")))
    listed = dict(enumerate(parts if isinstance(parts, tuple) else (parts,)))
    values = [_number(listed, at) for at in listed]
    while values and values[-1] is None:  # writers of decimal minutes give the seconds as 0/0
        values.pop()
    if not 0 < len(values) <= 3 or None in values:
        return None, 0
    degrees = sum(abs(value or 0) / 60.0**at for at, value in enumerate(values))
    cut = len(values) < len(listed) and (values[-1] or 0).is_integer()
    side, negative = side_letter(reference, axis), (values[0] or 0) < 0
    sign = -1 if side in ("S", "W", "O") or (negative and not side) else int(bool(side) > negative)
    return sign * degrees if sign else None, 111_000 / 60 ** (len(values) - 1) if cut else 0


def _attitude(exif: Tags, gps: Tags, xmp: Tags) -> Camera:
    yaw, pitch, roll = (_number(xmp, *tags) for tags in _GIMBAL)
    model, flight = _text(exif, Base.Model), _number(xmp, "dji:FlightYawDegree")
    nose = _number(xmp, "camera:Pitch", "sensefly:PitchAngle")
    if pitch is None and nose is not None:
        yaw, roll = _number(xmp, "camera:Yaw"), _number(xmp, "camera:Roll", "sensefly:RollAngle")
        # Autel's XL cameras count this pitch from the horizon, as a gimbal does.
        if nose < -60 or (nose <= 0 and model.startswith("XL7")):
            camera = gimbal_camera(yaw, nose, roll)
        else:
            if roll and "camera:Roll" in xmp and "SENSEFLY" in _text(exif, Base.Make):
                roll = -roll  # as OpenDroneMap reads these cameras
            camera = fixed_camera(None, nose, roll)
    else:
        free = yaw is not None and model.startswith(_PANNING)
        camera = gimbal_camera(
            yaw, pitch, roll, aircraft_yaw=None if free else flight, faces_nose=True
        )
    if camera.yaw is None:
        camera = camera.updated(_aircraft_yaw(gps, xmp))
    # These viewers save a photo when someone turns it, and leave its yaw as it was.
    if camera.yaw is not None and "Windows Photo" in str(exif.get(Base.Software)):
        return camera.updated(Camera(yaw_source="turned"))
    return camera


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
    short, long = sorted(
        _number(exif, tag) or 0 for tag in (Base.ExifImageWidth, Base.ExifImageHeight)
    )
    reshaped = short > 0 and abs(min(size) * long - max(size) * short) > 0.03 * max(size) * short
    if reshaped or xmp.get("editor:HasCrop") == "True":
        return None  # cropped since, so that neither the scale nor the middle is known
    shrunk = max(size) / long if long > 0 else 1
    diagonal = math.hypot(*size)
    if 1.7 * min(size) < max(size) < 1.9 * min(size):
        # A 16:9 photo is a band across the sensor, which is 4:3 but for the one-inch kind.
        diagonal = max(size) * math.hypot(
            1, 2 / 3 if (long or max(size)) in (5464, 5472) else 3 / 4
        )
    millimetres = _number(exif, Base.FocalLength) or 0
    density = _number(exif, Base.FocalPlaneXResolution) or 0
    unit = _MM_PER_UNIT.get(int(_number(exif, Base.FocalPlaneResolutionUnit) or 2), math.inf)
    sensor_width = 2 * (_number(xmp, "dji:CalibratedOpticalCenterX") or math.inf)
    equivalent = _number(exif, Base.FocalLengthIn35mmFilm) or 0
    candidates = (
        (_number(xmp, "dji:CalibratedFocalLength") or 0) * max(size) / sensor_width,
        millimetres * density / unit * shrunk,
        equivalent * diagonal / _FULL_FRAME_DIAGONAL_MM,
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

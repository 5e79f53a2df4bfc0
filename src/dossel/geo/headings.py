"""What flight software and people call the columns of a log, and their units.

Letter case, accents, spaces and punctuation do not count. The most telling heading comes first.
"""

import math

from dossel.frame_names import FILE_HEADINGS


def _named(names: str) -> tuple[str, ...]:
    return tuple("".join(names.split()).split(","))


BOTH = _named("gps position, position, coordinates, coordenadas, lat lon, lat long")
"""Latitude, then longitude, in one cell."""
EASTING = _named("""easting, x easting, easting x, x east, east, utm easting, utm e, utm x, x utm,
    e utm, este, leste, coord x, coordenada x, coord e, coordenada leste, coordenada e,
    x, e, x est""")
NORTHING = _named("""northing, y northing, northing y, y north, north, utm northing, utm n, utm y,
    y utm, n utm, norte, coord y, coordenada y, coord n, coordenada norte, coordenada n,
    y, n, y est""")
ABOVE_GROUND = _named("height agl, agl, altitude agl, alt agl, height above ground")
ABOVE_TAKE_OFF = _named("""relative altitude, height above takeoff, rel alt, alt rel, osd height,
    altitude relativa, above ground altitude""")
_SHORT = {"latitude": ("latitude", "lat"), "longitude": ("longitude", "lon", "long")}
_PARTS = {"minutes": "min, minutes, minutos", "seconds": "sec, seconds, seg, segundos"}

COLUMNS = {
    "path": (*FILE_HEADINGS, *_named("photo id, photo name, img, picture, camera label")),
    "latitude": (
        *_named("latitude, lat, gps latitude, gps lat, latitude y, y latitude, osd latitude"),
        *("latitud", "coordinate1", *NORTHING, *BOTH),
    ),
    "longitude": (
        *_named("longitude, lon, long, lng, gps longitude, gps lon, gps long, gps lng"),
        *_named("longitude x, x longitude, osd longitude, longitud, coordinate 2"),
        *(*EASTING, *BOTH),
    ),
    "latitude side": _named("""gps latitude ref, latitude ref, lat ref, ns, n or s, lat ns,
        latitude hemisphere, lat hemisphere, lat hem, latitude direction, lat dir,
        hemisferio latitude, hemisferio lat"""),
    "longitude side": _named("""gps longitude ref, longitude ref, lon ref, long ref, ew, we, e or w,
        lo, lon ew, longitude hemisphere, lon hemisphere, lon hem, longitude direction, lon dir,
        long dir, hemisferio longitude, hemisferio lon, hemisferio long"""),
    "sides": _named("hemisphere, hemispheres, hemisferio, hemisferios, hem, hemi"),
    **{
        f"{axis} {part}": tuple(f"{name}{word}" for name in names for word in _named(words))
        for axis, names in _SHORT.items()
        for part, words in _PARTS.items()
    },
    "crs": _named("epsg, crs, srid, coordinate system, datum, map datum, gps map datum"),
    "zone": _named("utm zone, zone, fuso, zona, fuso utm, zona utm"),
    "height": (*ABOVE_GROUND, *ABOVE_TAKE_OFF, *_named("height, altura, altura de voo")),
    "altitude": ("altitude",),
    "litchi": _named("gimbal pitch raw, is taking photo"),
    "gimbal yaw": _named("""gimbal yaw, gimbal yaw degree, gimbal heading, gimbal yaw raw,
        camera yaw degree, camera yaw"""),
    "gimbal pitch": _named("""gimbal pitch, gimbal pitch degree, gimbal pitch raw,
        camera pitch degree"""),
    "gimbal roll": _named("gimbal roll, gimbal roll degree, gimbal roll raw, camera roll degree"),
    "yaw": _named("yaw, heading, compass heading, flight yaw degree, osd yaw, aircraft yaw, rumo"),
    "pitch": _named("pitch, aircraft pitch, camera pitch"),
    "roll": _named("roll, aircraft roll, camera roll"),
    **{angle: (angle,) for angle in ("omega", "phi", "kappa")},
    "accuracy": _named("""accuracy, accuracy horz, horizontal accuracy, accuracy xy,
        gps xy accuracy, accuracy horizontal, precisao"""),
    "time": _named("""date time utc, date time, date time original, data hora, data e hora,
        time utc, utc, timestamp, time, hora, custom update time"""),
    "date": _named("date, data, custom date"),
}

METRES = {
    **dict.fromkeys(_named(", m, meter, meters, metre, metres, metros, agl, magl"), 1.0),
    **dict.fromkeys(_named("ft, feet, foot, pes, ftagl"), 0.3048),
    "usft": 1200 / 3937,
    "ftus": 1200 / 3937,
    "km": 1000.0,
    "cm": 0.01,
    "mm": 0.001,
}
DEGREES = {
    **dict.fromkeys(_named(", deg, degree, degrees, decimal degrees, decimal, dec, dd, dms"), 1.0),
    **dict.fromkeys(_named("graus, graus decimais, gms, gd, wgs84, sirgas, sirgas 2000"), 1.0),
    **dict.fromkeys(_named("rad, radian, radians, radianos"), math.degrees(1)),
    **dict.fromkeys(_named("e7, deg e7, 1e7"), 1e-7),
    **dict.fromkeys(_named("nmea, ddmm mmmm, dddmm mmmm"), 1.0),
    "semicircles": 180 / 2**31,
    "arcsec": 1 / 3600,
    "cdeg": 0.01,
    "raw": 0.1,
    "gon": 0.9,
}

"""A drawn place of 300 x 200 m, flown over with overlapping photos whose true ground is known."""

import json

import shapely

from dossel.geo.coordinates import moved
from tests.flights import CLOUD, YELLOW, canopy, road, roof
from tests.tagged import NADIR, tagged_photo

CORNER = (-5.5, -62.5)
METRES, SHAPE = 0.5, (192, 256)
_HEIGHT = METRES * 24 * 320 / 43.27


def position(x, y, corner=CORNER):
    """Of a point so many metres east and south of the top left corner."""
    return moved(corner, x, -y)


def ground():
    """A clearing of 0.24 ha, 200 m of road, two houses far apart, and a cloud of 0.06 ha."""
    pixels = canopy(0, (400, 600))
    pixels[40:120, 240:360] = YELLOW
    pixels[320:360, 40:100] = CLOUD
    road(pixels, (100, 200), (500, 200))
    return roof(roof(pixels, 60, 60), 520, 320)


def fly(folder, pixels=None, corner=CORNER, **tags):
    """Twelve photos that cover all of it, and most of it more than once."""
    pixels = ground() if pixels is None else pixels
    spots = [(left, top) for top in (0, 104, 208) for left in (0, 112, 232, 344)]
    for number, (left, top) in enumerate(spots):
        at = position((left + SHAPE[1] / 2) * METRES, (top + SHAPE[0] / 2) * METRES, corner)
        part = pixels[top : top + SHAPE[0], left : left + SHAPE[1]]
        xmp = NADIR | {"RelativeAltitude": _HEIGHT}
        tagged_photo(folder / f"{number:02}.jpg", part, at=at, xmp=xmp, **tags)
    return folder


def placed(shape, corner=CORNER):
    """From metres east and south to longitude and latitude."""
    return shapely.transform(
        shape, lambda points: points * 0 + [position(*xy, corner)[::-1] for xy in points]
    )


def geojson(path, shapes, corner=CORNER):
    """`shapes` are in metres east and south, by name."""
    features = [
        {
            "type": "Feature",
            "properties": {"id": at, "nome_uc": name},
            "geometry": placed(shape, corner).__geo_interface__,
        }
        for at, (name, shape) in enumerate(shapes.items())
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path

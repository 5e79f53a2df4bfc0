"""Small flights to survey, and ways to read what a survey wrote."""

import csv

import cv2
import numpy as np
import shapely

from dossel.detection.results import Detection, Finding
from dossel.geo.camera import Camera
from dossel.geo.coordinates import moved
from dossel.model.maps import ClassMap
from dossel.store.run import Run

CORNER = (-5.8, -61.9)
RED, WHITE, YELLOW = (255, 0, 0), (255, 255, 255), (255, 255, 0)
MAGENTA, CLOUD = (255, 0, 255), (150, 255, 255)


def canopy(seed, shape=(192, 256)):
    """Green clumps that no other seed shares."""
    noise = np.random.default_rng(seed).normal(size=shape).astype(np.float32)
    light = np.clip(100 + 170 * cv2.GaussianBlur(noise, (0, 0), 2), 20, 190)
    return (light[..., None] * (0.55, 1, 0.45)).astype(np.uint8)


def roof(pixels, x, y, half=6, colour=RED):
    pixels[y - half : y + half, x - half : x + half] = colour
    return pixels


def road(pixels, start, end):
    return cv2.line(pixels, start, end, WHITE, 5)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), pixels[..., ::-1])[1].tobytes())
    return path


def flight(folder, frames=12, roofs=(2, 7), first=0):
    """Unrelated JPEGs 00.jpg, 01.jpg and so on, with a roof on those in `roofs`."""
    for number in range(first, first + frames):
        pixels = canopy(number)
        save(folder / f"{number:02}.jpg", roof(pixels, 99, 80) if number in roofs else pixels)
    return folder


def table(run_folder):
    with (run_folder / "frames.csv").open(encoding="utf-8", newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def groups(run_folder):
    """The frames of each sighting to review."""
    with Run.open(run_folder) as run:
        return sorted([f.name for f in s.frames] for s in run.sightings() if s.to_review)


def detect_by_colour(image, model, *, look=False, watch=()):
    """Takes the place of `detect`, to test a survey's bookkeeping apart from any model.

    Red is a building, white a road, yellow a clearing, pale blue a cloud and black darkness.
    Magenta is a weak building. The second look is a little surer than the sweep.
    """
    red, green, blue = (image.pixels[..., :3] > 205).transpose(2, 0, 1)
    scale = image.full_shape[1] / image.shape[1]
    tone = image.pixels[::8, ::8, :3].mean(axis=(0, 1))
    findings = []
    for kind, score, mask in (
        ("building", 0.9, red & ~green & ~blue),
        ("road", 0.8, red & green & blue),
        ("clearing", 0.7, red & green & ~blue),
        ("building", 0.4, red & ~green & blue),
    ):
        for outline in patches(mask, scale):
            line = centre_line(outline) if kind == "road" else None
            middle = line.interpolate(0.5, normalized=True) if line else outline.centroid
            middle = middle if outline.contains(middle) else outline.point_on_surface()
            x, y = int(middle.x / scale), int(middle.y / scale)
            looks = np.array([*image.pixels[y, x, :3], tone[1]], np.float16)
            findings.append(
                Finding(kind, score + 0.05 * look, outline, (middle.x, middle.y), looks, line)
            )
    classes = np.where(red, np.uint8(3), np.uint8(1))
    if image.valid is not None:
        classes *= image.valid
    hidden = shapely.union_all([*patches(~red & green & blue, scale), shapely.Polygon()])
    cause = None if hidden.is_empty else "cloud or glare"
    if image.pixels.max() < 10:
        hidden, cause = shapely.box(0, 0, *image.full_shape[::-1]), "darkness"
    return Detection(
        findings=tuple(findings),
        map=ClassMap(classes, np.full_like(classes, 255)),
        shares=(1 - float(red.mean()), 0.0, float(red.mean())),
        score=findings[0].score if findings else float(tone[1] % 1) / 20,
        doubt=0.0,
        hidden=hidden,
        visible=1 - hidden.area / np.prod(image.full_shape),
        hidden_by=cause,
        descriptor=np.array([*tone, 100 * red.mean()], np.float16),
        novelty=float(tone[0] > tone[1]),
        looked=look,
    )


def patches(mask, scale):
    """Each patch of over 20 pixels, traced along their edges."""
    rows, edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    runs = shapely.box(*np.multiply([edges[::2], rows[::2], edges[1::2], rows[::2] + 1], scale))
    parts = shapely.get_parts(shapely.union_all(runs))
    return [part.simplify(0) for part in parts if part.area > 20 * scale**2]


def centre_line(outline):
    corners = shapely.get_coordinates(outline.oriented_envelope)[:4]
    middles = (corners + np.roll(corners, 1, axis=0)) / 2
    return max(shapely.linestrings([middles[::2], middles[1::2]]), key=shapely.length)


def by_colour(monkeypatch):
    """Survey with `detect_by_colour`. Returns a list that gains `look` for each examination."""
    calls = []

    def detect(image, model, *, look, watch):
        calls.append(look)
        return detect_by_colour(image, model, look=look)

    monkeypatch.setattr("dossel.surveying.examine.detect", detect)
    return calls


def photo_of(ground, x, y, yaw=0, shape=(192, 256)):
    """Straight down on the pixel x, y, with its top toward `yaw`."""
    to_photo = cv2.getRotationMatrix2D((x - 0.5, y - 0.5), yaw, 1)
    to_photo[:, 2] += (shape[1] / 2 - x, shape[0] / 2 - y)
    return cv2.warpAffine(ground, to_photo, shape[::-1], flags=cv2.INTER_NEAREST)


def camera_over(x, y, yaw=0, source="log"):
    """Over a picture of 1 m pixels whose top left corner is at CORNER."""
    place = moved(CORNER, x, -y)
    return Camera(*place, yaw=yaw % 360, yaw_source=source, pitch=-90, height=200, focal=200)

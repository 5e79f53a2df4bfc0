"""Small flights to survey, and ways to read what a survey wrote."""

import csv

import cv2
import numpy as np

from dossel.detection.evidence import Evidence, Finding
from dossel.model.maps import ClassMap
from dossel.runs.store import Run

RED, WHITE = (255, 0, 0), (255, 255, 255)


def canopy(seed, shape=(192, 256)):
    """Green clumps that no other seed shares."""
    noise = np.random.default_rng(seed).normal(size=shape).astype(np.float32)
    light = np.clip(100 + 170 * cv2.GaussianBlur(noise, (0, 0), 2), 20, 190)
    return (light[..., None] * (0.55, 1, 0.45)).astype(np.uint8)


def roof(pixels, x, y, half=6):
    pixels[y - half : y + half, x - half : x + half] = RED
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


def examine_by_colour(model, image, *, look, watch):
    """Takes the place of `examine`, to test a survey's bookkeeping apart from any model.

    Red is a roof and white a track. The second look is a little surer than the sweep.
    """
    red, green, _ = (image.pixels > 205).transpose(2, 0, 1)
    scale = image.full_shape[1] / image.shape[1]
    findings = []
    for kind, mask in (("roof", red & ~green), ("track", red & green)):
        count, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        for label in (label for label in range(1, count) if boxes[label, 4] > 20):
            left, top, width, height, area = (boxes[label] * scale).tolist()
            own = (labels == label).view(np.uint8)
            outline = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
            down, across = np.argwhere(own)[boxes[label, 4] // 2 + (kind == "roof") * 6] * scale
            length = float(np.hypot(width, height) if kind == "track" else max(width, height))
            findings.append(
                Finding(
                    outline=tuple(map(tuple, ((outline[:, 0] + 0.5) * scale).tolist())),
                    box=(left, top, left + width, top + height),
                    centre=(across + 0.5, down + 0.5),
                    area=area * scale,
                    length=length,
                    width=area * scale / length,
                    shape="line" if kind == "track" else "block",
                    kind=kind,
                    class_name="other",
                    confidence=1.0,
                    score=(0.9 if kind == "roof" else 0.8) + 0.05 * look,
                )
            )
    findings.sort(key=lambda finding: -finding.score)
    classes = np.where(red, np.uint8(3), np.uint8(1))
    if image.valid is not None:
        classes *= image.valid
    tone = image.pixels[::8, ::8].mean(axis=(0, 1))
    evidence = Evidence(
        shares=(1 - float(red.mean()), 0.0, float(red.mean())),
        findings=tuple(findings),
        score=findings[0].score if findings else float(tone[1] % 1) / 20,
        doubt=0.0,
        obscured="darkness" if image.pixels.max() < 10 else None,
        descriptor=np.array([*tone, 100 * red.mean()], np.float16),
        embedding=np.array([*tone, 100 * red.mean()], np.float16) if look else None,
    )
    return evidence, ClassMap(classes, np.full_like(classes, 255))


def by_colour(monkeypatch):
    """Survey with `examine_by_colour`. Returns a list that gains `look` for each examination."""
    calls = []

    def examine(model, image, *, look, watch):
        calls.append(look)
        return examine_by_colour(model, image, look=look, watch=watch)

    monkeypatch.setattr("dossel.runs.examiner.examine", examine)
    return calls

"""Each command and its Python function, on small and large inputs: python -m benchmarks.commands.

The floor is `cv2.imread` of the same files. All run on one core, but for `train`.
"""

import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np

import dossel
from benchmarks import geoma
from benchmarks.measure import DATA, best_seconds, command_cost, heading, row
from dossel.classes import BUILT_IN
from dossel.labels.masks import index_png
from dossel.synthetic import draw_flight


def _copies(folder, source, count, suffix=".jpg", size=None):
    folder.mkdir()
    pixels = cv2.imread(str(source))
    encoded = cv2.imencode(suffix, cv2.resize(pixels, size) if size else pixels)[1]
    for number in range(count):
        encoded.tofile(folder / f"{number}{suffix}")
    return folder


def _decode(source):
    paths = [source] if source.is_file() else list(source.iterdir())
    return best_seconds(lambda: [cv2.imread(str(path)).shape for path in paths], 2)


def timed(title, command, source, output, floor=True, **options):
    """One row. The function runs first and twice, so that both are timed with warm kernels."""

    def clear():
        shutil.rmtree(output.parent, ignore_errors=True)

    def call():
        clear()
        if command == "evaluate":
            return dossel.evaluate(source, **options)
        return getattr(dossel, command)(source, output, **options)

    seconds = best_seconds(call, 1 if command == "train" else 2)
    clear()
    words = [] if command == "evaluate" else ["-o", output]
    for name, value in options.items():
        words += [f"-{name}" if len(name) == 1 else f"--{name}", *[value] * (value is not True)]
    cost = command_cost(command, source, *words)
    against = f"{seconds / _decode(source):,.1f}" if floor else ""
    label = f"`{command}{' --fast' * ('fast' in options)}`, {title}"
    row(label, f"{seconds:.2f} s", against, f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB")


def _many_classes(folder):
    """Town frames whose labels are 40 bands of brightness."""
    _copies(folder, geoma.GEOMA / "selected/00012.jpg", 4)
    for path in sorted(folder.iterdir()):
        labels = cv2.blur(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (15, 15)) // 7 + 1
        names = [f"class{index:02}" for index in range(40)]
        path.with_suffix(".labels.png").write_bytes(index_png(labels, names))
    return folder


def main():
    cv2.setNumThreads(1)
    heading("Commands", "Job", "Python", "In decodes", "Command", "Peak memory")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        out, forest = home / "out" / "put", geoma.GEOMA / "flight/00008.jpg"
        inputs = {
            "200 forest frames": _copies(home / "a", forest, 200),
            "200 town frames": _copies(home / "b", geoma.GEOMA / "selected/00012.jpg", 200),
            "50 PNG frames of 1920 x 1080": _copies(home / "c", forest, 50, ".png", (1920, 1080)),
            "500 WebP chips of 256 x 256": _copies(home / "d", forest, 500, ".webp", (256, 256)),
            "20 drone photos of 9 MP": _copies(home / "e", DATA / "formats/dji/DJI_0024.JPG", 20),
        }
        for command in ("survey", "segment"):
            for title, folder in inputs.items():
                timed(title, command, folder, out, fast=True, jobs=1)
        timed("20 frames", "segment", _copies(home / "f", forest, 20), out, jobs=1)

        labelled, flight = home / "labelled", geoma.GEOMA / "flight"
        labelled.mkdir()
        for path in geoma.frames("flight")[:3]:
            example = geoma.examples([path])[0]
            shutil.copyfile(path, labelled / path.name)
            labels = index_png(example.labels, BUILT_IN)
            (labelled / f"{path.stem}.labels.png").write_bytes(labels)
        timed("3 frames", "train", labelled, out, floor=False, fast=True)
        timed("52 frames", "train", flight, out, floor=False, fast=True)
        timed("52 frames", "train", flight, out, floor=False)
        timed("4 frames of 40 classes", "train", _many_classes(home / "g"), out, False, fast=True)
        model = shutil.copyfile(out, home / "many.dossel")
        timed("40 classes", "segment", home / "f", out, fast=True, jobs=1, model=model)
        dossel.segment(flight, home / "maps", fast=True)
        timed("52 maps", "evaluate", home / "maps", out, False, labels=flight)

        for title, size in (("640 x 480", (640, 480)), ("2000 x 1500", (2000, 1500))):
            image = (
                _copies(home / title, geoma.GEOMA / "selected/00011.jpg", 1, size=size) / "0.jpg"
            )
            strokes = np.zeros((48, 64), np.uint8)
            strokes[6, 5:20], strokes[25, 10:25] = 1, 2
            strokes = cv2.resize(strokes, size, interpolation=cv2.INTER_NEAREST)
            (home / "strokes.png").write_bytes(index_png(strokes, ["object", "background"]))
            png, given = out.with_suffix(".png"), {"strokes": home / "strokes.png"}
            timed(title, "regions", image, png, k=10, **given)
            timed(title, "cutout", image, png, fast=True, **given)
            timed(title, "cutout", image, png, **given)

        draw_flight(home / "card")
        dossel.survey(home / "card", home / "run", fast=True)
        for suffix in (".gpx", ".kmz", ".gpkg"):
            timed(f"the demo to {suffix}", "export", home / "run", out.with_suffix(suffix), False)


if __name__ == "__main__":
    main()

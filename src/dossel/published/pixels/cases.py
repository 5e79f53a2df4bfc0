"""Find a comparison's test frames, and which of them have labels."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from dossel.arrays import Bytes
from dossel.classes import class_key
from dossel.errors import InputError
from dossel.files import StrPath
from dossel.imagery.folders import input_paths
from dossel.imagery.frames import Frame, find_frames
from dossel.imagery.image import Image, Reading
from dossel.imagery.loader import read_frame, read_image
from dossel.imagery.mosaic import Mosaic
from dossel.imagery.scale import choose_reduction, reduce_image
from dossel.labels.finding import some_of
from dossel.labels.source import class_indexes
from dossel.teaching.pairing import Examples


@dataclass(frozen=True)
class Case:
    """A test frame, or one labelled tile of a mosaic."""

    name: str
    source: Frame | Examples
    frame: Frame | None
    """None for a tile."""

    def read(self, reading: Reading) -> tuple[Image, Bytes | None]:
        """The image at its full size, and its labels."""
        if isinstance(self.source, Frame):
            return read_image(self.source, reading), None
        example = self.source[0]
        return example.image, example.labels if example.labels.any() else None

    def at_working_scale(self, image: Image, reading: Reading, resolution: float | None) -> Image:
        """What `segment` would give a model with this `reading`, of the full-size `image`."""
        mosaic = self.source.items[0].source if isinstance(self.source, Examples) else None
        if not isinstance(mosaic, Mosaic):
            return read_frame(self.frame or image.pixels, reading, resolution)
        return reduce_image(image, choose_reduction(mosaic.full_shape, reading, mosaic.resolution))


def find_cases(
    test: StrPath | Iterable[StrPath],
    test_labels: StrPath | None,
    labels: StrPath | None,
    training: Examples,
    read: Callable[..., Examples],
    sample: int,
    seed: int,
) -> tuple[list[Case], list[str]]:
    """The labelled frames, then a `sample` of the others; and what the reader should be told."""
    if sample < 1:
        raise InputError(f"--sample is at least 1, not {sample}.")
    test, where = input_paths(test), test_labels or labels
    frames = find_frames(test, skip=[Path(where)] if where else [])
    labelled = read(test, where, reading=training.reading, required=False)
    if test_labels and not labelled:
        raise InputError(f"No labels in {test_labels} match a test frame by its path or name.")
    if where and not labelled:
        labelled, where = read(test, None, reading=training.reading, required=False), None
    trained, scored = _paths(training), _paths(labelled)
    stems = {path.stem.casefold() for path in trained}
    namesakes = [path.name for path in scored - trained if path.stem.casefold() in stems]
    if where and test_labels is None and namesakes:
        raise InputError(
            f"A training image and a test frame are both named {min(namesakes)}, so the labels in "
            f"{where} could be for either. Name the test frames' labels with --test-labels."
        )

    notices, known = [], class_indexes(training.classes)
    if strays := [name for name in labelled.classes if labelled and class_key(name) not in known]:
        notices.append(f"Not scored, as the training labels lack them: {some_of(strays)}.")
    labelled, by_name = replace(labelled, classes=training.classes), {f.name: f for f in frames}
    cases = [Case(n, labelled[i : i + 1], by_name.get(n)) for i, n in enumerate(labelled.names)]
    bare = [frame for frame in frames if frame.path.resolve() not in scored]
    drawn = sorted(random.Random(seed).sample(range(len(bare)), min(sample, len(bare))))
    cases += [Case(bare[i].name, bare[i], bare[i]) for i in drawn]
    if seen := [c.name for c in cases if c.frame and c.frame.path.resolve() in trained]:
        notices.append(f"Also trained on, so the results are too good: {some_of(seen)}.")
    return cases, notices


def _paths(examples: Examples) -> set[Path]:
    sources = (item.source for item in examples.items)
    return {(source if isinstance(source, Path) else source.path).resolve() for source in sources}

"""Make a machine ready to work with no network."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from dossel.errors import InputError
from dossel.files import StrPath, refuse_existing, replacing
from dossel.networks.weights import ensure_weights, install_weights, weights_path
from dossel.progress import Progress, silent


def prepare(
    *,
    to: StrPath | None = None,
    source: StrPath | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Fetch the second look's weights and compile the kernels. Returns where the weights are.

    `to` also writes the weights to a file, and `source` takes them from such a file.
    """
    if to is not None and source is not None:
        raise InputError("Give --to on the machine that is online, or --from on the other.")
    if to is not None:
        refuse_existing(Path(to), overwrite)
    if source is not None:
        install_weights(Path(source))
    ensure_weights()
    if to is not None:
        with replacing(Path(to)) as draft:
            shutil.copyfile(weights_path(), draft)
    _rehearse(progress)
    return weights_path()


def _rehearse(progress: Progress) -> None:
    """Do each job of a field trip once, on a drawn frame, so that its kernels are cached."""
    import numpy as np
    from PIL import Image

    from dossel.synthetic import draw_frame
    from dossel.workflows.cutout import cutout
    from dossel.workflows.regions import regions
    from dossel.workflows.survey import survey

    pixels, labels = draw_frame(things=["road", "boat"], shape=(192, 256))
    strokes = np.choose(labels, [0, 2, 1, 0]).astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        frame = Path(folder, "frame.jpg")
        Image.fromarray(pixels).save(frame)
        jobs: tuple[Callable[[], object], ...] = (
            lambda: survey(frame, Path(folder, "run")),
            lambda: regions(pixels, k=4, strokes=strokes),
            lambda: cutout(pixels, strokes=strokes),
        )
        for done, job in enumerate(jobs):
            progress("Compiling", done, len(jobs))
            job()
        progress("Compiling", len(jobs), len(jobs))

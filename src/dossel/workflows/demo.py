"""Draw a small flight, and survey it as any other."""

from pathlib import Path
from tempfile import TemporaryDirectory

from dossel.errors import OutputError
from dossel.files import DRAFT, StrPath, claim
from dossel.progress import Progress, silent
from dossel.reports.run_files import check_folder
from dossel.store.run import Run
from dossel.synthetic import draw_flight
from dossel.workflows.survey import Surveyed, survey

FLIGHT = "synthetic-flight"


def demo(output: StrPath = "dossel-demo", *, progress: Progress = silent) -> Surveyed:
    """Survey a drawn flight into the run folder `output`, which also keeps its frames.

    It uses the built-in model's sweep alone, so nothing is downloaded.
    """
    folder = Path(output)
    flight = folder / FLIGHT
    check_folder(folder, [], maps=False, overwrite=False)
    if Run.exists(folder):
        with Run.open(folder) as run:
            if not run.settings.synthetic:
                raise OutputError(f"{folder} holds a real survey. Choose another -o for the demo.")
    if not flight.exists():
        progress("Drawing a flight", 0, 1)
        # All the frames appear at once, so an interrupted demo never leaves half a flight.
        with claim(folder), TemporaryDirectory(prefix=DRAFT, dir=folder) as draft:
            draw_flight(Path(draft, FLIGHT))
            Path(draft, FLIGHT).rename(flight)
        progress("Drawing a flight", 1, 1)
    return survey(flight, folder, fast=True, synthetic=True, progress=progress)

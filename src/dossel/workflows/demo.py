"""Draw a small flight, and survey it as any other."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dossel.errors import OutputError
from dossel.files import DRAFT, StrPath, claim, write_file
from dossel.progress import Progress, silent
from dossel.reports.run_files import check_folder
from dossel.store.run import Run
from dossel.synthetic.flight import draw_flight, reserve
from dossel.workflows.survey import Surveyed, survey

FLIGHT, EARLIER_FLIGHT, EARLIER_RUN = "synthetic-flight", "earlier-flight", "earlier-run"
AREA = "reserve.geojson"


def demo(output: StrPath = "dossel-demo", *, progress: Progress = silent) -> Surveyed:
    """Survey a drawn flight into the run folder `output`, which also keeps its frames.

    It is compared with a flight of the month before, and with the boundary of a reserve.
    It uses the built-in model's sweep alone, so nothing is downloaded.
    """
    folder = Path(output)
    flight = folder / FLIGHT
    check_folder(folder, [], maps=False, overwrite=False)
    if Run.exists(folder):
        with Run.open(folder) as run:
            if not run.settings.synthetic:
                raise OutputError(f"{folder} holds a real survey. Choose another -o for the demo.")
    if not (flight.exists() and (folder / EARLIER_FLIGHT).exists()):
        progress("Drawing two flights", 0, 1)
        # All the frames appear at once, so an interrupted demo never leaves half a flight.
        with claim(folder), TemporaryDirectory(prefix=DRAFT, dir=folder) as draft:
            draw_flight(Path(draft, FLIGHT), earlier=Path(draft, EARLIER_FLIGHT))
            for name in (FLIGHT, EARLIER_FLIGHT):
                if not (folder / name).exists():
                    Path(draft, name).rename(folder / name)
        progress("Drawing two flights", 1, 1)
    if not (folder / AREA).exists():
        write_file(folder / AREA, reserve())
    swept = partial(survey, fast=True, synthetic=True, progress=progress)
    earlier = swept(folder / EARLIER_FLIGHT, folder / EARLIER_RUN)
    return swept(flight, folder, since=earlier.folder, area=folder / AREA)

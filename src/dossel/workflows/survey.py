"""The main job: examine every frame of a flight, rank what is found, and write the report."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dossel.files import StrPath, claim
from dossel.geo.camera import Camera
from dossel.geo.positions import Positions
from dossel.jobs.pool import open_pool
from dossel.model.file import load_model
from dossel.model.model import Model
from dossel.progress import Progress, silent
from dossel.reports.run_files import REPORT, check_folder, remove_outputs, write_outputs
from dossel.reports.run_maps import write_maps
from dossel.sightings.records import CHANGES, Change, Counts, Notice, Since
from dossel.store.database import Database
from dossel.store.regrouping import regroup
from dossel.store.run import Run
from dossel.surveying import notices
from dossel.surveying.enrol import enrol
from dossel.surveying.examine import Examiner
from dossel.surveying.inputs import Flight, input_list, stored_settings
from dossel.surveying.options import Options, only_rank, refuse_slip, starts_over
from dossel.surveying.outlines import Files, Outlines, apply_outlines, read_given
from dossel.surveying.since import Earlier, compare_since, open_earlier
from dossel.surveying.stages import Stages
from dossel.surveying.verdict_file import VerdictRow, read_verdicts, take_verdicts

KEPT_PICTURES = 100
"""The run keeps a picture of at least this many sightings to review, and of all the confirmed."""


@dataclass(frozen=True)
class Surveyed:
    """The outcome in brief. `dossel.Run.open(folder)` has all of it."""

    folder: Path
    counts: Counts
    to_review: tuple[str, ...]
    """The keys of the sightings to review, best first."""
    failed: Mapping[str, str]
    """Why each frame that failed did, by its path."""
    notices: tuple[Notice, ...]
    files: tuple[Path, ...]
    changes: Mapping[Change, int] = field(default_factory=dict)
    """How many sightings are new, grown, known and unseen. Without `since`, only the known."""

    @property
    def report(self) -> Path:
        return self.folder / REPORT


def survey(
    inputs: StrPath | Iterable[StrPath] | Flight,
    output: StrPath,
    *,
    model: StrPath | Model | None = None,
    top: int | None = None,
    fast: bool = False,
    look: int | str | None = None,
    verdicts: StrPath | None = None,
    since: StrPath | Since | None = None,
    area: Files = (),
    known: Files = (),
    jobs: int | None = None,
    maps: bool = False,
    watch: str | Sequence[str] = (),
    resolution: float | None = None,
    height: float | None = None,
    log: StrPath | Mapping[str, Camera] | None = None,
    clock_offset: str | float | None = None,
    crs: str | None = None,
    every: float | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    synthetic: bool = False,
    progress: Progress = silent,
) -> Surveyed:
    """Survey the photos, mosaics and videos in `inputs`, and write the run folder `output`.

    Called again, it goes on where it stopped and adds new frames. With no inputs, an existing run
    is only ranked and written again. A file that cannot be read is listed in the result, and the
    rest go on. `synthetic` makes the report say that the frames were drawn; the other keywords
    are the command's options.
    """
    folder, paths = Path(output), input_list(inputs)
    options = Options(model, top, fast, look, watch, resolution, height, log, every, crs)
    rows = None if verdicts is None else read_verdicts(verdicts)
    stored, loaded = stored_settings(folder), load_model(model)
    recipe = options.recipe(loaded, stored)
    outlines = read_given(area, known, crs or (stored.recipe.crs if stored else None))
    left_out = options.left_out(stored, recipe) if stored else []
    if stored and (not paths or (rows is not None and only_rank(paths, left_out))):
        with open_earlier(since, folder) as earlier, claim(folder), Database(folder) as database:
            database.set_settings(replace(stored, top=top or stored.top))
            return _conclude(
                Run(database), earlier, outlines, rows, maps, overwrite, jobs, progress
            )

    check_folder(folder, paths, maps, overwrite)
    refuse_slip(folder, [] if overwrite else left_out)
    flight = inputs if isinstance(inputs, Flight) else Flight.find(paths, folder, recipe.every)
    sources = [(frame.name, frame.path, frame.seconds) for frame in flight.frames]
    positions = Positions.read(sources, log, clock_offset=clock_offset, height=height, crs=crs)
    settings = options.settings(recipe, flight.title, synthetic, stored)
    examiner = Examiner(loaded, positions, settings.recipe)
    with (
        open_earlier(since, folder, flight.frames, examiner) as earlier,
        claim(folder),
        open_pool(jobs, scheduler, progress) as pool,
        Database.open_or_create(folder, settings) as database,
    ):
        enrolled = enrol(database, settings, loaded, flight.frames, positions, pool, overwrite)
        if stored and starts_over(stored.recipe, settings.recipe):
            remove_outputs(database)
        Stages(database, examiner, pool).run(enrolled)
        regroup(database, progress, jobs)
        notices.refuse_empty(run := Run(database), is_new=stored is None)
        return _conclude(run, earlier, outlines, rows, maps, overwrite, jobs, progress)


def _conclude(
    run: Run,
    earlier: Earlier | None,
    outlines: Outlines,
    verdicts: Sequence[VerdictRow] | None,
    maps: bool,
    overwrite: bool,
    jobs: int | None,
    progress: Progress,
) -> Surveyed:
    with open_pool(jobs, None, progress) as pool:
        compare_since(run, earlier, pool)
        apply_outlines(run, outlines)
        take_verdicts(run, verdicts or ())
        sightings, top = run.sightings(), run.settings.top
        to_review = [sighting for sighting in sightings if sighting.to_review]
        shown = sightings[:top] + to_review[: max(top, KEPT_PICTURES)]
        run.keep_pictures(shown + [sighting for sighting in sightings if sighting.confirmed], pool)
        files = tuple(write_outputs(run))
        write_maps(run, maps, overwrite, pool)
    notices.tell(run)
    keys = tuple(sighting.key for sighting in to_review)
    tally = Counter(sighting.change for sighting in sightings)
    changes = {change: tally[change] for change in CHANGES} if run.since else {}
    changes |= {"known": tally["known"]} if tally["known"] else {}
    return Surveyed(
        run.folder, run.counts(), keys, notices.failures(run), run.notices, files, changes
    )

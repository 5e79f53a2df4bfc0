"""Everything that one launch of the workbench has open."""

import getpass
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dossel.files import StrPath
from dossel.imagery.folders import RUN_FILE, input_paths
from dossel.imagery.frames import find_frames
from dossel.model.file import load_model
from dossel.model.model import Model
from dossel.surveying.inputs import Flight
from dossel.workbench.album import Album
from dossel.workbench.commands import export_command
from dossel.workbench.conflict import ConflictError
from dossel.workbench.job import Job
from dossel.workbench.outlining import Outlining
from dossel.workbench.painting import Painting
from dossel.workbench.preview import Preview
from dossel.workbench.review import Review
from dossel.workbench.teaching import Teaching


class Bench:
    def __init__(
        self,
        target: Path,
        model: StrPath | Model | None = None,
        resolution: float | None = None,
        reviewer: str | None = None,
    ) -> None:
        """`target` is a folder of frames, one image or video, or a run."""
        target = input_paths(target)[0].resolve()
        folder = target if target.is_dir() else target.parent
        self.is_run = (folder / RUN_FILE).is_file() and target in (folder, folder / RUN_FILE)
        self.reviewer = _login() if reviewer is None else reviewer
        self.job: Job | None = None
        self._lock = threading.Lock()
        self._review = Review(folder) if self.is_run else None
        inputs: Path | Flight
        if self._review:
            run = self._review.run
            frames = [frame.input for frame in run.flight()]
            self.title, inputs = run.settings.title, Flight(run.settings.title, frames)
            model = model or run.model()
            resolution = resolution or run.settings.recipe.resolution
        else:
            frames, self.title, inputs = find_frames(target), target.name, target
        start = load_model(model)
        self.album = Album(frames, start.reading, resolution, None if self.is_run else folder)
        self.painting = Painting(self.album, start.classes)
        self.preview = Preview(start, self.album, self.painting)
        self.outlining = Outlining(self.album)
        home = folder.parent if self.is_run else folder
        self.teaching = Teaching(self.preview, self.album, self.painting, inputs, home)

    @property
    def review(self) -> Review | None:
        """The run that was opened, or the latest that the workbench made of these frames."""
        with self._lock:
            if self._review is None and (folder := self.teaching.latest_run()):
                self._review = Review(folder)
            return self._review

    def start_job(self, *, survey: bool, fast: bool, watch: Sequence[str] = ()) -> Job:
        """Save a model if anything is painted, and then survey with it if asked to."""

        def work(job: Job) -> None:
            earlier = self.review
            run = earlier.run if earlier else None
            model = self.teaching.save_model(job, run, fast=fast, watch=watch)
            if survey:
                review = Review(self.teaching.survey(job, model, run, fast=fast, watch=watch))
                if earlier:
                    review.adopt(earlier)
                with self._lock:
                    self._review = review
                if earlier:
                    earlier.close()

        with self._lock:
            if self.job and self.job.status.state == "running":
                raise ConflictError("A model or a survey is already being made.")
            self.job = Job(work)
            return self.job

    def close(self) -> None:
        self.outlining.close()
        if self.job:
            self.job.cancel(wait=1)
        if self._review:
            self._review.close()
            if self._review.judged:
                # A survey made here is a new run, which may not be the one that was opened.
                logging.getLogger("dossel").info(
                    "The verdicts are in %s. To export them: %s",
                    folder := self._review.run.folder,
                    export_command(folder),
                )


def _login() -> str:
    with suppress(OSError, KeyError, ImportError):  # as in a container with no account
        return getpass.getuser()
    return ""

"""Turn the strokes into a model file, and survey the album with it. Nothing is ever replaced."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dossel.errors import InputError
from dossel.imagery.folders import natural_key
from dossel.labels.example import Example
from dossel.labels.source import class_indexes, renumbering
from dossel.model.file import save_model
from dossel.model.model import Model
from dossel.store.run import Run
from dossel.surveying.inputs import Flight
from dossel.teaching.training import fit_model
from dossel.workbench.album import Album, Sheet
from dossel.workbench.commands import survey_command
from dossel.workbench.job import Cancelled, Job
from dossel.workbench.painting import Painting
from dossel.workbench.preview import Preview
from dossel.workbench.resurvey import options_of
from dossel.workflows.survey import survey

_MODEL, _SURVEY = "dossel-model-{}.dossel", "dossel-survey-{}"


@dataclass(frozen=True)
class _PaintedExamples(Sequence[Example]):
    """Read one at a time, and numbered by `classes`."""

    painting: Painting
    sheets: list[Sheet]
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.sheets)

    def __getitem__(self, index: Any) -> Any:
        example = self.painting.example(self.sheets[index])
        table = renumbering(self.painting.classes, class_indexes(self.classes))
        return Example(example.image, table[example.labels])


@dataclass(frozen=True)
class Teaching:
    preview: Preview
    album: Album
    painting: Painting
    inputs: Path | Flight
    home: Path
    """Where models and runs go, if it can be written."""

    def save_model(
        self, job: Job, earlier: Run | None, *, fast: bool, watch: Sequence[str]
    ) -> Model | Path:
        """The new model's file, or the starting model if nothing is painted or judged."""
        model = start = self.preview.start
        judged = earlier.judged_for_model(start) if earlier else None
        if sheets := list(self.painting.painted()):
            classes = self.painting.classes_in_use(sheets)
            examples = _PaintedExamples(self.painting, sheets, classes)
            model = fit_model(
                examples, classes, start.reading, fast=fast, start=start, progress=job.progress
            )
        elif judged is None:
            return start
        model = replace(model, judged=judged or start.judged)
        job.progress("Saving", 0, 0)
        save_model(model, path := self._new(_MODEL))
        job.status.model, job.status.command = str(path), survey_command(path, watch)
        return path

    def watched(self, earlier: Run | None) -> dict[str, bool]:
        """The classes of a model saved now, and whether to look for each by default."""
        classes = self.painting.classes_in_use(self.painting.painted())
        ignored = {"vegetation", "water"}
        if earlier:
            ignored = set(earlier.classes) - set(earlier.settings.recipe.watch)
        return {name: name not in ignored for name in classes}

    def survey(
        self,
        job: Job,
        model: Model | Path,
        earlier: Run | None,
        *,
        fast: bool,
        watch: Sequence[str],
    ) -> Path:
        job.status.phase = "surveying"
        job.progress("Starting", 0, 0)
        folder = self._new(_SURVEY)
        try:
            survey(
                self.inputs,
                folder,
                model=model,
                fast=fast,
                watch=watch,
                resolution=self.album.resolution,
                progress=job.progress,
                **options_of(earlier, fast=fast),
            )
        except Cancelled:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        job.status.run = str(folder)
        return folder

    def latest_run(self) -> Path | None:
        """The last finished survey of these frames that was made here."""
        made = [
            path
            for home in (self.home, self.album.spare)
            for path in home.glob(_SURVEY.format("*"))
        ]
        for folder in sorted(made, key=lambda path: natural_key(path.name), reverse=True):
            with suppress(InputError), Run.open(folder) as run:
                if run.settings.finished and run.frame(self.album.frames[0].name):
                    return folder
        return None

    def _new(self, pattern: str) -> Path:
        homes = self.home, self.album.spare
        names = (pattern.format(number) for number in itertools.count(1))
        name = next(n for n in names if not any(os.path.lexists(home / n) for home in homes))
        try:
            tempfile.TemporaryFile(dir=self.home).close()
        except OSError:
            return self.album.spare / name
        return self.home / name

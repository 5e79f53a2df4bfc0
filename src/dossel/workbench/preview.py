"""The live map: the starting model's, corrected by the strokes as they stand."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from dossel.errors import InputError
from dossel.labels.painted_shapes import shrunk
from dossel.model.maps import ClassMap
from dossel.model.model import Model
from dossel.teaching.adaptation import pick_diverse
from dossel.teaching.correction import Correction, Hints, Study, doubt, fit_correction, take_hints
from dossel.workbench.album import Album, Sheet
from dossel.workbench.painting import Painting

MAX_LIVE_SHEETS = 100
"""The live map learns from the latest so many. A saved model learns from all."""
_SUGGESTIONS = 8
_CANDIDATES = 48


class Preview:
    def __init__(self, model: Model, album: Album, painting: Painting) -> None:
        self._album, self._painting, self._lock = album, painting, threading.Lock()
        self.study: Callable[[Sheet], Study] = lru_cache(maxsize=16)(
            lambda sheet: Study.of(model, album.read(sheet))
        )
        self.start = model
        self._hints: dict[tuple[Sheet, str], Hints] = {}
        self._correction: Correction | None = None
        self._random = np.random.default_rng(0)

    def map(self, sheet: Sheet) -> ClassMap:
        correction, study = self.correction(), self.study(sheet)
        return correction.apply(study) if correction else study.map

    def correction(self) -> Correction | None:
        """Hints are kept by sheet and revision, so an erased stroke has no say."""
        with self._lock:
            hints = {}
            for key in self._painting.latest(MAX_LIVE_SHEETS):
                with suppress(InputError, OSError):  # one lost frame must not blank every map
                    hints[key] = self._hints.get(key) or self._take_hints(key[0])
            if hints.keys() != self._hints.keys():
                self._correction, self._hints = fit_correction(list(hints.values())), hints
            return self._correction

    def suggestions(self) -> list[tuple[int, int]]:
        """The frames, each with a sheet, that the corrected model doubts most and that differ.

        A large album is sampled afresh each time, so that the answer comes in a second or two.
        """
        correction, painted = self.correction(), set(self._painting.painted())
        places, doubts, descriptors = [], [], []
        for place in self._candidates():
            if len(places) == _CANDIDATES:
                break
            with suppress(InputError):
                if (sheet := self._album.sheet(*place)) not in painted:
                    image = self._album.read(sheet)
                    if image.valid is None or image.valid.mean() >= 0.5:
                        study = Study.of(self.start, image)
                        doubts.append(doubt(study, correction))
                        places.append(place)
                        descriptors.append(study.levels.descriptor())
        doubted = np.argsort(doubts)[::-1][: 2 * _SUGGESTIONS]
        varied = pick_diverse(np.array(descriptors)[doubted], _SUGGESTIONS - 1)
        return [places[doubted[at]] for at in sorted({0, *varied})] if places else []

    def _candidates(self) -> list[tuple[int, int]]:
        frames = self._random.permutation(len(self._album.frames))[:_CANDIDATES].tolist()
        places = []
        for index in frames:
            with suppress(InputError):
                numbers = self._random.permutation(len(self._album.sheets(index)))
                places += [(index, int(number)) for number in numbers[: 4 * _CANDIDATES]]
        return [places[at] for at in self._random.permutation(len(places))]

    def _take_hints(self, sheet: Sheet) -> Hints:
        study = self.study(sheet)
        return take_hints(study, shrunk(self._painting.labels(sheet).indexes, study.image.shape))

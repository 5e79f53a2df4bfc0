"""The live map: that of the model which would be saved now, without its second look."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from dossel.errors import InputError
from dossel.labels.painted_shapes import shrunk
from dossel.model.layer import Layer
from dossel.model.mapping import Seen, see
from dossel.model.maps import ClassMap
from dossel.model.model import Model
from dossel.teaching.learner import learn
from dossel.teaching.sampling import Sample
from dossel.teaching.training import correcting_quota, correcting_sample, stack_to_correct
from dossel.workbench.album import Album, Sheet
from dossel.workbench.painting import Painting

_SUGGESTIONS = 8
_CANDIDATES = 48


class Preview:
    def __init__(self, start: Model, album: Album, painting: Painting) -> None:
        self.start = start
        self._album, self._painting, self._lock = album, painting, threading.Lock()
        self._seen: Callable[[Sheet], Seen] = lru_cache(maxsize=12)(
            lambda sheet: see(start, album.read(sheet))
        )
        self._samples: dict[object, Sample] = {}
        self._layer: Layer | None = None
        self._random = np.random.default_rng(0)

    def map(self, sheet: Sheet) -> ClassMap:
        return _corrected(self._seen(sheet), self._correction()).map

    def suggestions(self) -> list[tuple[int, int]]:
        """The frames, each with a sheet, that the corrected model doubts most and that differ.

        A large album is sampled afresh each time, so that the answer comes in a second or two.
        """
        from sklearn.cluster import kmeans_plusplus

        layer, painted = self._correction(), set(self._painting.painted())
        places: list[tuple[int, int]] = []
        doubts, looks = [], []
        for place in self._candidates():
            with suppress(InputError):
                if (
                    len(places) < _CANDIDATES
                    and (sheet := self._album.sheet(*place)) not in painted
                ):
                    image = self._album.read(sheet)
                    if image.valid is None or image.valid.mean() >= 0.5:
                        seen = _corrected(see(self.start, image), layer)
                        places.append(place)
                        doubts.append(-seen.map.confidence[seen.map.classes > 0].mean())
                        looks.append(seen.swept.features.mean((0, 1)))
        doubted = np.argsort(doubts)[::-1][: 2 * _SUGGESTIONS]
        if len(doubted) > _SUGGESTIONS:
            varied = kmeans_plusplus(np.array(looks)[doubted[1:]], _SUGGESTIONS - 1, random_state=0)
            doubted = doubted[[0, *np.unique(varied[1]) + 1]]
        return [places[at] for at in doubted]

    def _correction(self) -> Layer | None:
        """Samples are kept by sheet and revision, so an erased stroke has no say."""
        with self._lock:
            sheets, samples = self._painting.painted(), {}
            quota = correcting_quota(len(sheets))
            for sheet in sheets:
                with suppress(InputError, OSError):  # one lost frame must not blank every map
                    key: object = sheet, sheet.file.revision(), quota, self._painting.numbering
                    samples[key] = self._samples.get(key) or self._sample(sheet, quota)
            if samples.keys() != self._samples.keys():
                self._layer, under = None, stack_to_correct(self.start, look=False)
                if any(sample.labels.any() for sample in samples.values()):
                    stack = learn(list(samples.values()), self._painting.classes, under)
                    self._layer = None if stack is under else stack.layers[-1]
                self._samples = samples
            return self._layer

    def _sample(self, sheet: Sheet, quota: int) -> Sample:
        seen = self._seen(sheet)
        labels = shrunk(self._painting.labels(sheet).indexes, seen.features.image.shape)
        return correcting_sample(seen, labels, quota)

    def _candidates(self) -> list[tuple[int, int]]:
        """More than are mapped, since much of a mosaic may hold no data."""
        places = []
        for index in self._random.permutation(len(self._album.frames))[:_CANDIDATES].tolist():
            with suppress(InputError):
                places += [(index, number) for number in range(len(self._album.sheets(index)))]
        return [places[at] for at in self._random.permutation(len(places))[: 4 * _CANDIDATES]]


def _corrected(seen: Seen, layer: Layer | None) -> Seen:
    return seen.corrected(layer) if layer else seen

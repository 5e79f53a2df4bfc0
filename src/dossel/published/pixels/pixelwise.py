"""A model that classifies every pixel from its own features, with no clean-up: the paper's way."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Ints
from dossel.errors import InputError
from dossel.imagery.image import Image
from dossel.model.maps import ClassMap
from dossel.published.classifiers.catalogue import CLASSIFIERS, parameters
from dossel.published.classifiers.contract import Classifier, classify
from dossel.published.classifiers.stored import Stored, checked, damaged
from dossel.published.pixels.feature_sets import FeatureSet, FeatureTile
from dossel.published.pixels.features import Blur


@dataclass(frozen=True, eq=False)
class Pixelwise:
    features: FeatureSet
    kept: Ints
    """The features that the classifier reads, in rising order."""
    name: str
    params: Mapping[str, float]
    classifier: Classifier
    taught: Bytes
    """The map's index for each of the classifier's labels: the classes that had any pixels."""

    def apply(self, image: Image) -> ClassMap:
        """Map an image of any size, holding the features of one tile at a time."""
        mapped = ClassMap(np.zeros(image.shape, np.uint8), np.zeros(image.shape, np.uint8))
        for tile in self.features.tiles(image.pixels, image.valid, image.valid):
            self.fill(mapped, tile, image)
        return mapped

    def fill(self, mapped: ClassMap, tile: FeatureTile, image: Image) -> None:
        """Classify one tile of `image` into its place in `mapped`."""
        planes = tile.planes if len(self.kept) == len(tile.planes) else tile.planes[self.kept]
        table = planes.reshape(len(planes), -1)
        labels, shares = classify(self.classifier, table, len(self.taught))
        for whole, values in (mapped.classes, self.taught[labels]), (mapped.confidence, shares):
            part, cells = whole[tile.window], values.reshape(planes.shape[1:])
            part[:] = cells.repeat(tile.cell, 0).repeat(tile.cell, 1)[: len(part), : part.shape[1]]
            if image.valid is not None:
                part *= image.valid[tile.window]

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Settings for JSON, and plain arrays."""
        settings = {
            "features": self.features.kind,
            "blur": asdict(self.features.blur),
            "classifier": self.name,
            "params": dict(self.params),
        }
        names = [field.name for field in fields(self.classifier)]
        arrays = {name: np.ascontiguousarray(getattr(self.classifier, name)) for name in names}
        return settings, {"kept": self.kept, "taught": self.taught, **arrays}

    @classmethod
    def restore(cls, settings: Any, arrays: Stored, n_classes: int, bands: int) -> Self:
        """The inverse of `state`. It trusts nothing: the file may be a stranger's."""
        try:
            features = FeatureSet(settings["features"], Blur(**settings["blur"]))
            name = settings["classifier"]
            params = {**settings["params"]}
            parameters(name, params)  # only a check: today's defaults may not be those it had
        except (InputError, KeyError, TypeError, IndexError) as error:
            raise damaged("its classifier's settings cannot be read") from error
        if features.kind not in ("paper", "pyramid") or bands < 3:
            raise damaged("its features are of an unknown kind")
        count = len(features.names(bands))
        kept = checked(arrays, "kept", np.int32, (range(1, count + 1),), 0, count - 1)
        taught = checked(arrays, "taught", np.uint8, (range(2, 256),), 1, n_classes)
        if (kept[1:] <= kept[:-1]).any() or (taught[1:] <= taught[:-1]).any():
            raise damaged("its features or classes are out of order")
        classifier = CLASSIFIERS[name].restore(arrays, len(kept), len(taught))
        return cls(features, kept, name, params, classifier, taught)

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from dossel.imagery.image import Image
from dossel.store import packing
from tests.flights import canopy, detect_by_colour, road, roof


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_any_map_comes_back_exactly(classes):
    assert np.array_equal(packing.unpack_map(packing.pack_map(classes)), classes)
    assert np.array_equal(packing.unpack_map(packing.pack_map(classes.T)), classes.T)


def test_findings_come_back_exactly():
    found = detect_by_colour(Image(road(roof(canopy(0), 50, 50), (0, 150), (255, 170))), None)
    restored = packing.unpack_findings([*map(packing.pack_finding, found.findings)])
    assert [finding.kind for finding in restored] == ["building", "road"]
    for ours, theirs in zip(found.findings, restored, strict=True):
        for name in ("score", "outline", "line", "centre"):
            assert getattr(ours, name) == getattr(theirs, name)
        assert np.array_equal(ours.descriptor, theirs.descriptor)

import gzip

import numpy as np
import pytest

from dossel.errors import InputError
from dossel.imagery.bands import band_roles
from dossel.imagery.frames import find_frames
from dossel.imagery.loader import read_frame
from dossel.imagery.mosaic import open_mosaic
from tests.flights import canopy, save

WORLD = "0.5\n0\n0\n-0.5\n500000.25\n9399999.75\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("ortho.tif.gz", gzip.compress(b"II*\0", mtime=0), "unpack it"),
        ("card.tar.xz", b"\xfd7zXZ\0", "unpack it"),
        ("clip.y4m", b"YUV4MPEG2 W2 H2", "not supported"),
        ("ortho.asc", b"ncols 2\nnrows 2", "not supported"),
    ],
    ids=["gzip", "xz", "y4m", "asc"],
)
def test_packed_and_rare_imagery_fails_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    for other in ("log.csv.gz", "notes.rst", "key.asc"):
        (tmp_path / other).write_text("words")
    [frame] = find_frames(tmp_path)
    with pytest.raises(InputError, match=cause):
        read_frame(frame)


@pytest.mark.parametrize("name", [".old/b.jpg", ".b.jpg", "thumbs/b.jpg"])
def test_pictures_that_are_passed_over_are_told_of(tmp_path, caplog, name):
    save(tmp_path / "a.jpg", canopy(0))
    save(tmp_path / "._a.jpg", canopy(0))
    assert (len(find_frames(tmp_path)), caplog.text) == (1, "")
    hidden = save(tmp_path / name, canopy(1))
    assert (len(find_frames(tmp_path)), str(hidden) in caplog.text) == (1, True)
    assert len(find_frames([tmp_path, hidden])) == 2


@pytest.mark.parametrize(("name", "mark"), [("a.jpg.wld", ""), ("a.jgw", "\ufeff")])
def test_a_world_file_that_gdal_passes_over_still_places_its_image(tmp_path, name, mark):
    (tmp_path / name).write_text(mark + WORLD, "utf-8")
    (tmp_path / "a.prj").write_text("EPSG:31980")
    mosaic = open_mosaic(save(tmp_path / "a.jpg", canopy(0)))
    assert mosaic.transform[:6] == (0.5, 0, 500_000, 0, -0.5, 9_400_000)
    assert mosaic.crs.to_epsg() == 31980


def test_a_broken_world_file_is_named_as_the_cause(tmp_path):
    (tmp_path / "a.jgw").write_text(WORLD[:8])
    assert "world file" in open_mosaic(save(tmp_path / "a.jpg", canopy(0))).unplaced


@pytest.mark.parametrize("names", [("475 nm", "560 nm", "668.5nm"), ("Band 2", "Band 3", "Band 4")])
def test_three_bands_named_by_wavelength_or_number_are_put_in_order(names):
    assert band_roles(names, ["red", "green", "blue"]) == ["blue", "green", "red"]


def test_the_noise_behind_a_lens_cap_is_no_data_but_dim_forest_is_data(tmp_path):
    noise = np.random.default_rng(0).normal(6, 2, (192, 256, 3)).clip(0).astype(np.uint8)
    assert not read_frame(save(tmp_path / "cap.jpg", noise)).valid.any()
    assert read_frame(save(tmp_path / "dusk.png", canopy(0) // 5)).valid is None

import csv
import re
import shutil

import numpy as np
import pytest
import rasterio

import dossel
from dossel.errors import InputError, WeightsError
from dossel.imagery.image import Reading
from dossel.labels.masks import index_png
from dossel.published.pixels.cases import find_cases
from dossel.published.pixels.results import TITLES
from dossel.teaching.pairing import read_examples
from tests.stripes import write_stripes

QUICK = {"methods": "tree,bayes"}


@pytest.fixture
def train(tmp_path):
    return write_stripes(tmp_path / "train", [0, 1])


def table(output):
    rows = csv.DictReader((output / "results.csv").read_text().splitlines())
    return {row["method"]: row for row in rows}


def names(comparison):
    return [trial.name for trial in comparison.trials]


def test_every_method_is_scored_on_every_path_after_test(run, train, tmp_path, offline):
    test, output = write_stripes(tmp_path / "test", [2, 3, 4]), tmp_path / "out"
    frames = [test / f"{seed}.png" for seed in (2, 3, 4)]
    done = run("compare", train, "--test", *frames, "-o", output, "--param", "trees=9")
    assert done.exit_code == 0
    rows, page = table(output), (output / "report.html").read_text(encoding="utf-8")
    assert list(rows) == [*list(TITLES)[:-1], "otsu", "watershed"]
    for method in list(TITLES)[:-1]:
        assert rows[method]["labelled_frames"] == "3"
        assert float(rows[method]["error"]) < 0.1
        assert float(rows[method]["iou_water"]) > 0.7
    assert rows["knn"]["published_classification_ms"] == "420098"
    assert rows["otsu"]["components"] == "3"
    assert "trained on 2 images and tested on 3 frames" in page
    assert "default is left out" in page
    assert all((output / address).is_file() for address in re.findall('src="([^"]+)"', page))


def test_the_default_takes_part_where_there_are_weights(tmp_path, weights):
    one, test = write_stripes(tmp_path / "one", [0]), write_stripes(tmp_path / "test", [2])
    results = dossel.compare(one, tmp_path / "out", test=test, methods="default,fast").results
    assert list(results) == ["fast", "default"]
    assert results["default"].score.error < 0.1


def test_asking_for_the_default_without_weights_is_an_error(train, tmp_path, offline):
    with pytest.raises(WeightsError):
        dossel.compare(train, tmp_path / "out", test=train, methods="default")


def test_scores_are_those_of_train_segment_and_evaluate(train, tmp_path):
    test = write_stripes(tmp_path / "test", [2, 3])
    options = {"param": {"depth": 1}, "blur": "median"}
    compared = dossel.compare(train, tmp_path / "out", test=test, methods="tree", **options)
    model = dossel.train(train, method="paper", classifier="tree", **options)
    dossel.segment(test, tmp_path / "maps", model=model)
    error = dossel.evaluate(tmp_path / "maps", labels=test).total.error
    assert compared.results["tree"].score.error == error > 0.2


def test_unlabelled_frames_are_a_seeded_sample_and_are_not_scored(train, tmp_path):
    test = write_stripes(tmp_path / "test", range(2, 14), labelled=False)
    first, again, other = (
        dossel.compare(train, tmp_path / str(i), test=test, sample=4, seed=seed, **QUICK)
        for i, seed in enumerate([0, 0, 1])
    )
    assert len(names(first)) == 4
    assert names(first) == names(again) != names(other)
    assert table(tmp_path / "0")["tree"]["error"] == ""


def test_a_broken_frame_is_listed_and_the_rest_go_on(run, train, tmp_path):
    test = write_stripes(tmp_path / "test", [2])
    (test / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    done = run("compare", train, "--test", test, "-o", tmp_path / "out", "--methods", "tree")
    assert done.exit_code == 1
    assert table(tmp_path / "out")["tree"]["frames"] == "1"
    assert "broken.jpg" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_testing_on_training_frames_is_said_in_the_report(train, tmp_path):
    dossel.compare(train, tmp_path / "out", test=train, **QUICK)
    assert "Also trained on" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_test_frame_never_takes_the_labels_of_its_namesake(train, tmp_path):
    masks, test = tmp_path / "masks", write_stripes(tmp_path / "test", [0], labelled=False)
    masks.mkdir()
    shutil.move(train / "0.labels.png", masks / "0.png")
    with pytest.raises(InputError, match="--test-labels"):
        dossel.compare(train, tmp_path / "out", test=test, labels=masks, **QUICK)


def test_a_second_run_asks_first_and_removes_only_its_own_pictures(run, train, tmp_path):
    output = train / "out"  # and the first run's pictures are not taken for frames
    call = ["compare", train, "--test", train, "-o", output, "--methods", "tree"]
    assert [run(*call).exit_code for _ in range(2)] == [0, 2]
    (output / "thumbnails/mine.png").write_bytes(b"mine")
    before = len(list((output / "thumbnails").iterdir()))
    assert run(*call, "--overwrite", "--palette", "paper").exit_code == 0
    assert len(list((output / "thumbnails").iterdir())) == before
    assert (output / "thumbnails/mine.png").exists()
    assert table(output)["tree"]["frames"] == "2"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "tree,net"}, "not 'net'"),
        ({"methods": "default", "fast": True}, "No method"),
        ({"methods": "tree", "param": {"k": 3}}, "parameter 'k'"),
        ({"sample": 0}, "at least 1"),
        ({"palette": "neon"}, "palette"),
    ],
)
def test_a_wrong_call_writes_nothing(train, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        dossel.compare(train, tmp_path / "out", test=train, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("function", [dossel.train, dossel.compare])
def test_a_misspelt_keyword_is_refused(function, tmp_path):
    others = {"test": tmp_path} if function is dossel.compare else {}
    with pytest.raises(TypeError, match="blur_width"):
        function(tmp_path, tmp_path / "out", blur_width=3, **others)


def test_a_mosaics_tiles_reach_dossels_own_methods_at_the_working_scale(tmp_path):
    labels = np.zeros((1000, 1700), np.uint8)
    labels[0, 0], labels[-1, -1] = 1, 2
    grid = {"crs": "EPSG:32720", "transform": rasterio.Affine(0.25, 0, 5e5, 0, -0.25, 9e6)}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 1700, 1000, 3, dtype="uint8", **grid) as f:
        f.write(np.full((3, 1000, 1700), 90, np.uint8))
    (tmp_path / "a.labels.png").write_bytes(index_png(labels, "ab"))
    training = read_examples(tmp_path, rescale=False)
    cases, _ = find_cases(tmp_path, None, None, training, read_examples, 500, 0)
    assert len(cases) == 2
    image, _ = cases[0].read(training.reading)
    assert cases[0].at_working_scale(image, Reading(), None).shape[0] == image.shape[0] // 2

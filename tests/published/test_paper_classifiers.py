"""Each classifier gives the labels that scikit-learn gives."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import dossel
from dossel.errors import InputError, LimitError
from dossel.progress import silent
from dossel.published.classifiers.catalogue import CLASSIFIERS, parameters
from dossel.published.classifiers.contract import TrainingSet, classify
from dossel.published.classifiers.forest import MAX_DEPTH, Forest, grow_forest
from dossel.published.classifiers.selection import folds, importances, tuned


def blobs(count, classes=3, features=11, seed=0):
    """Classes that overlap, so that votes are close."""
    centres = np.random.default_rng(99).uniform(300, 450, (features, classes))
    labels = (np.arange(count) % classes).astype(np.uint8)
    table = np.random.default_rng(seed).normal(centres[:, labels], 90)
    return table.clip(0, 765).astype(np.uint16), labels


def task_for(name, classes=3, count=301, **params):
    return TrainingSet(*blobs(count, classes), parameters(name, params))


def ours(name, task, table):
    return classify(CLASSIFIERS[name].fit(task), table, int(task.labels.max()) + 1)[0]


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("params", [{"trees": 40}, {"trees": 21, "depth": 3}, {"trees": 2}])
def test_the_forest_votes_as_scikit_learns(classes, params):
    task, table = task_for("forest", classes, **params), blobs(5000, classes, seed=1)[0]
    assert np.array_equal(ours("forest", task, table), grow_forest(task).predict(table.T))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "params", "peer"),
    [
        (
            "tree",
            {"leaf": 1, "confidence": 1},
            DecisionTreeClassifier(criterion="entropy", random_state=0),
        ),
        ("knn", {"normalise": 0}, KNeighborsClassifier(5)),
        ("knn", {"k": 1, "normalise": 0}, KNeighborsClassifier(1)),
        ("knn", {"k": 6, "normalise": 0}, KNeighborsClassifier(6)),
        ("bayes", {}, GaussianNB()),
    ],
)
def test_labels_agree_with_scikit_learn(name, params, peer, classes):
    task, table = task_for(name, classes, **params), blobs(3000, classes, seed=1)[0]
    expected = peer.fit(task.table.T * 1.0, task.labels).predict(table.T * 1.0)
    assert (ours(name, task, table) == expected).mean() >= 0.999


@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_agrees_with_scikit_learn(classes):
    task, table = task_for("svm", classes), blobs(3000, classes, seed=1)[0]
    mean, deviation = task.table.mean(axis=1), task.table.std(axis=1)
    peer = SVC(C=10, gamma="auto").fit((task.table.T - mean) / deviation, task.labels)
    assert (ours("svm", task, table) == peer.predict((table.T - mean) / deviation)).mean() >= 0.999


@pytest.mark.parametrize("classes", [2, 4])
def test_knn_agrees_with_scikit_learn_on_normalised_and_rounded_features(classes):
    task, table = task_for("knn", classes), blobs(3000, classes, seed=1)[0]
    scaler = MinMaxScaler((0, 1530)).fit(task.table.T)
    train, test = (np.floor(scaler.transform(part.T) + 0.5) for part in (task.table, table))
    expected = KNeighborsClassifier(5).fit(train, task.labels).predict(test)
    assert (ours("knn", task, table) == expected).mean() >= 0.999


def test_clusters_take_their_commonest_label():
    table = np.repeat([[10, 400, 700]], 5, axis=1).astype(np.uint16)
    labels = np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1], np.uint8)
    task = TrainingSet(table, labels, {"clusters": 3})
    assert ours("kmeans", task, np.array([[0, 380, 765]], np.uint16)).tolist() == [1, 0, 1]


@pytest.mark.parametrize("normalise", [0, 1])
@pytest.mark.parametrize("features", [79, 600, 1848])
def test_knn_is_exact_at_the_ends_of_the_range(features, normalise):
    table = np.array([[0] * features, [765] * features, [764] * features], np.uint16).T
    task = TrainingSet(table, np.arange(3, dtype="u1"), {"k": 1, "normalise": normalise})
    assert ours("knn", task, table).tolist() == [0, 1, 2]


def test_knn_hears_a_narrow_feature_beside_a_wide_one_and_ignores_a_constant():
    labels = np.arange(200, dtype="u1") % 2
    noise = np.random.default_rng(0).integers(0, 766, (2, 200))
    train, test = (np.array([100 + labels, row, row * 0 + 5], "u2") for row in noise)
    test[2] = 700
    normalised, plain = (
        ours("knn", TrainingSet(train, labels, {"k": 5, "normalise": n}), test) for n in (1, 0)
    )
    assert (normalised == labels).all()
    assert (plain == labels).mean() < 0.7


@pytest.mark.parametrize("features", [1, 79, 600, 1848])
def test_knn_does_not_overflow_far_outside_the_training_range(features):
    train, test = (np.array([row] * features, "u2") for row in ([380, 381], [0, 765]))
    task = TrainingSet(train, np.arange(2, dtype="u1"), parameters("knn", {"k": 1}))
    assert ours("knn", task, test).tolist() == [0, 1]


def test_pruning_drops_a_split_that_one_stray_pixel_made_and_keeps_a_real_one():
    table, labels = np.arange(32, dtype="u2")[None], np.repeat([0, 1], 16).astype("u1")
    labels[6] = 1
    pruned, whole = (
        ours("tree", TrainingSet(table, labels, parameters("tree", {"leaf": 1} | more)), table)
        for more in ({}, {"confidence": 1})
    )
    assert pruned.tolist() == [0] * 16 + [1] * 16
    assert whole.tolist() == labels.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_lower_confidence_leaves_a_smaller_tree_that_is_still_sound(seed):
    sizes = []
    for confidence in 1, 0.25, 0.01, 1e-6:
        params = parameters("tree", {"confidence": confidence})
        tree = CLASSIFIERS["tree"].fit(TrainingSet(*blobs(900, seed=seed), params))
        Forest.restore(vars(tree), 11, 3)
        assert sorted(tree.splits[:, 2:].ravel()) == [
            node for node in range(-len(tree.leaves), len(tree.splits)) if node
        ]
        sizes.append(len(tree.splits))
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] > sizes[-1]


@pytest.mark.parametrize("name", ["knn", "tree"])
def test_a_model_of_the_first_release_gives_the_map_that_it_gave_then(name):
    folder = Path(__file__).parents[1] / "stored/0.1.0/paper"
    mapped = dossel.segment(folder / "frame.png", model=folder / f"{name}.dossel")
    assert np.array_equal(mapped, Image.open(folder / f"{name}.png"))


def test_the_defaults_are_the_papers():
    assert parameters("forest", {}).items() >= {"trees": 200, "features": 40}.items()
    assert parameters("knn", {}) == {"k": 5, "normalise": 1}
    assert parameters("tree", {}).items() >= {"confidence": 0.25, "leaf": 2}.items()
    assert CLASSIFIERS["knn"].PARAMETERS["k"].tried == (1, 2, 3, 4, 5, 6, 7)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("net", {}, "one of tree, knn"),
        ("knn", {"trees": 3}, "It has: k"),
        ("knn", {"k": 2.5}, "whole number from 1 to 100"),
        ("svm", {"cost": float("nan")}, "cost of svm"),
    ],
)
def test_a_wrong_parameter_is_named(name, params, message):
    with pytest.raises(InputError, match=message):
        parameters(name, params)


def test_too_many_classes_for_the_svm_are_refused():
    with pytest.raises(LimitError, match="20 classes"):
        CLASSIFIERS["svm"].fit(task_for("svm", classes=21))


def chain(length):
    splits = np.zeros((length, 4), np.int32)
    splits[:, 2], splits[:, 3] = -1, [*range(1, length), -1]
    return {"splits": splits, "leaves": np.ones((1, 2), np.int32), "roots": np.zeros(1, np.int32)}


def test_a_stored_tree_can_neither_loop_nor_be_endlessly_deep():
    Forest.restore(chain(MAX_DEPTH), 1, 2)
    with pytest.raises(InputError, match="levels deep"):
        Forest.restore(chain(MAX_DEPTH + 1), 1, 2)
    looped = chain(3)
    looped["splits"][2, 3] = 1
    with pytest.raises(InputError, match="loops"):
        Forest.restore(looped, 1, 2)


def test_the_feature_that_tells_the_classes_apart_is_the_most_important():
    task = task_for("forest")
    task.table[7] = task.labels * 100
    assert importances(task).argmax() == 7


def test_folds_keep_each_group_whole():
    task = task_for("knn", count=300)
    groups = task.labels + 3 * (np.arange(300) // 75)
    splits = folds(task, groups)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(300))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_one_patch_of_each_class_cannot_be_cross_validated():
    task = task_for("knn")
    with pytest.raises(InputError, match="two separate patches"):
        folds(task, task.labels)


def test_tuning_is_not_fooled_by_near_copies_within_a_patch():
    table, labels = blobs(150)
    task = TrainingSet(table.repeat(2, axis=1), labels.repeat(2), {"k": 1, "normalise": 1})
    params, error = tuned("knn", task, np.arange(300) // 2, (), silent)
    assert params["k"] > 2
    assert 0.05 < error < 0.6
    assert tuned("knn", task, np.arange(300) // 2, ["k"], silent)[0]["k"] == 1

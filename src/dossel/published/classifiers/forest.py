"""The random forest and the single decision tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from dossel.arrays import Doubles, Ints, Mask
from dossel.kernels import kernel
from dossel.model.lanes import LANES, add_where, at_most
from dossel.published.classifiers.contract import TOP, Parameter, Table, TrainingSet
from dossel.published.classifiers.stored import Stored, checked, damaged

MAX_TREES = 2000
MAX_DEPTH = 500
MAX_SPLITS = 20_000_000
# One tree's whole vote. Every number up to 16 divides it, so small mixed leaves tie exactly.
_VOTE = 720_720
# Trees walked together, so that one's next node is loaded while another's is compared.
_GROUP = 8
_BATCH = 16


@dataclass(frozen=True, eq=False)
class Forest:
    splits: Ints
    """(n, 4): feature, the greatest value that goes left, left and right. Child ~i is leaf i."""
    leaves: Ints
    """(leaves, classes): how each leaf divides its tree's vote."""
    roots: Ints

    PARAMETERS: ClassVar[Mapping[str, Parameter]] = {
        "trees": Parameter(200, 1, MAX_TREES),
        "features": Parameter(40, 1, 1000, tried=(2, 9, 20, 40)),
        "depth": Parameter(MAX_DEPTH, 1, MAX_DEPTH),
        "leaf": Parameter(1, 1, 100_000),
    }

    @classmethod
    def fit(cls, task: TrainingSet) -> Self:
        return cls.from_trees(grow_forest(task).estimators_)

    @classmethod
    def from_trees(cls, trees: Sequence[Any], confidence: float | None = None) -> Self:
        """Convert fitted scikit-learn trees, pruning them if a `confidence` is given."""
        splits, leaves, roots = [], [], []
        n_splits = n_leaves = 0
        for tree in (fitted.tree_ for fitted in trees):
            inner = _pruned(tree, confidence) if confidence else tree.children_left >= 0
            ends = np.zeros_like(inner)
            ends[np.r_[0, tree.children_left[inner], tree.children_right[inner]]] = True
            ends &= ~inner
            place = np.where(inner, n_splits + inner.cumsum() - 1, -n_leaves - ends.cumsum())
            columns = (
                tree.feature,
                tree.threshold // 1,
                *place[[tree.children_left, tree.children_right]],
            )
            # A tree that is one leaf gets a split that sends everything to it.
            rows = np.column_stack(columns)[inner] if inner[0] else [[0, TOP, place[0], place[0]]]
            splits.append(rows)
            leaves.append(np.rint(tree.value[ends, 0] * _VOTE))
            roots.append(n_splits)
            n_splits, n_leaves = n_splits + len(rows), n_leaves + len(leaves[-1])
        return cls(*(np.concatenate(part).astype(np.int32) for part in (splits, leaves, [roots])))

    @classmethod
    def restore(cls, arrays: Stored, features: int, classes: int) -> Self:
        leaves = checked(arrays, "leaves", np.int32, (range(1, 2 * MAX_SPLITS), classes), 0, _VOTE)
        splits = checked(arrays, "splits", np.int32, (range(1, MAX_SPLITS), 4), -(2**31), 2**31)
        roots = checked(arrays, "roots", np.int32, (range(1, MAX_TREES + 1),), 0, len(splits) - 1)
        low, high = (0, 0, -len(leaves), -len(leaves)), (features, TOP + 1, *[len(splits)] * 2)
        if (splits < low).any() or (splits >= high).any():
            raise damaged("a tree refers to a feature or a node that does not exist")
        children = splits[:, 2:]
        if np.bincount(np.concatenate([roots, children[children >= 0]])).max() > 1:
            raise damaged("its trees have loops")
        level = roots
        for _ in range(MAX_DEPTH):
            level = children[level][children[level] >= 0]
        if len(level):
            raise damaged(f"a tree is more than {MAX_DEPTH} levels deep")
        return cls(splits, leaves, roots)

    def scores(self, table: Table, classes: int) -> Doubles:
        return _votes(table, self.splits, self.leaves, self.roots)


class Tree(Forest):
    PARAMETERS: ClassVar[Mapping[str, Parameter]] = {
        "depth": Parameter(MAX_DEPTH, 1, MAX_DEPTH, tried=(4, 8, 16, MAX_DEPTH)),
        "leaf": Parameter(2, 1, 100_000, tried=(2, 5, 25)),
        "confidence": Parameter(0.25, 1e-6, 1),
    }

    @classmethod
    def fit(cls, task: TrainingSet) -> Self:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(**_tree_settings(task))
        return cls.from_trees([tree.fit(task.table.T, task.labels)], task.params["confidence"])


def _pruned(tree: Any, confidence: float) -> Mask:
    """The nodes that still split after C4.5's pruning (Quinlan 1993), which Weka's J48 uses.

    A node's errors are taken at the upper limit of their binomial confidence interval. It becomes
    a leaf if, to a tenth of a pixel, that is no worse than its branches.
    """
    from scipy.special import betaincinv

    sizes, left, right = tree.n_node_samples, tree.children_left, tree.children_right
    wrong = np.rint(sizes * (1 - tree.value[:, 0].max(axis=1)))
    errors = np.maximum(sizes * betaincinv(wrong + 1, sizes - wrong, 1 - confidence), wrong)
    inner: Mask = left >= 0
    nodes = np.flatnonzero(inner)  # a node comes before its branches
    for node in nodes[::-1]:
        below = errors[left[node]] + errors[right[node]]
        inner[node] = errors[node] > below + 0.1
        errors[node] = below if inner[node] else errors[node]
    for node in nodes:
        inner[[left[node], right[node]]] &= inner[node]
    return inner


def grow_forest(task: TrainingSet) -> Any:
    """A fitted scikit-learn forest."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        warm_start=True,
        max_features=min(task.params["features"], len(task.table)),
        n_jobs=task.jobs or -1,
        **_tree_settings(task),
    )
    rows, trees = np.asfortranarray(task.table.T, np.float32), int(task.params["trees"])
    for grown in [*range(_BATCH, trees, _BATCH), trees]:  # the same trees as in one go
        forest.set_params(n_estimators=grown).fit(rows, task.labels)
        task.progress("Growing trees", grown, trees)
    return forest


def _tree_settings(task: TrainingSet) -> dict[str, Any]:
    return {
        "criterion": "entropy",
        "max_depth": task.params["depth"],
        "min_samples_leaf": task.params["leaf"],
        "random_state": 0,
    }


@kernel
def _votes(table: Table, splits: Ints, leaves: Ints, roots: Ints) -> Doubles:
    """Send 64 neighbouring pixels down the trees together, as a bit mask that each node divides.

    A pixel leaves the mask once the remaining trees cannot change its label.
    """
    count, classes = table.shape[1], leaves.shape[1]
    scores, votes = np.empty((classes, count)), np.empty((classes, LANES), np.int32)
    # A tree's masks are disjoint and never empty, so a level has at most LANES for each tree.
    room = _GROUP * LANES + 2
    nodes, masks = np.empty(room, np.int32), np.empty(room, np.uint64)
    children, parts = np.empty(room, np.int32), np.empty(room, np.uint64)
    ends, arrivals = np.empty(room, np.int32), np.empty(room, np.uint64)
    best, second = np.empty(LANES, np.int32), np.empty(LANES, np.int32)
    for start in range(0, count, LANES):
        votes[:] = 0
        undecided = ~np.uint64(0)
        for first in range(0, len(roots), _GROUP):
            waiting, ended = min(_GROUP, len(roots) - first), 0
            remaining = len(roots) - first - waiting
            for i in range(waiting):
                nodes[i], masks[i] = roots[first + i], undecided
            # Always store and only sometimes advance: branches here would be unpredictable.
            while waiting:
                found = 0
                for i in range(waiting):
                    node, mask = np.uint32(nodes[i]), masks[i]
                    left = mask & at_most(table, splits[node, 0] * count + start, splits[node, 1])
                    children[found], parts[found] = splits[node, 2], left
                    found += left != 0
                    children[found], parts[found] = splits[node, 3], mask ^ left
                    found += left != mask
                waiting = 0
                for i in range(found):
                    child, part = children[i], parts[i]
                    nodes[waiting], masks[waiting] = child, part
                    ends[ended], arrivals[ended] = ~child, part
                    waiting += child >= 0
                    ended += child < 0
            for label in range(classes):
                for i in range(ended):
                    add_where(votes, label * LANES, arrivals[i], leaves[np.uint32(ends[i]), label])
            if 0 < 2 * remaining < len(roots):
                best[:], second[:] = 0, 0
                for label in range(classes):
                    for i in range(LANES):
                        second[i] = max(second[i], min(best[i], votes[label, i]))
                        best[i] = max(best[i], votes[label, i])
                best -= second
                undecided &= at_most(best, 0, remaining * _VOTE)
                if not undecided:
                    break
        for label in range(classes):
            row = scores[label, start:]
            for i in range(LANES):
                row[i] = votes[label, i]
    return scores

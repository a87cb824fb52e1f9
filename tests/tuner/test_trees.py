"""Count tables on the leaves of trees, and the covariances of a wide table."""

import copy
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from family_tables import fine_table, model_of
from pytest import approx
from sklearn.metrics import log_loss

from naivete import NaiveBayes
from naivete.data.inputs import as_table
from naivete.kernels.boosting import MOST_CODES, Drawn, best_cuts
from naivete.partitions.bins import ByBin
from naivete.tuning import trees

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen cell")
NEW = fine_table(3000, seed=1)


def loss(model, rows=NEW):
    return log_loss(rows["label"], model.predict_proba(rows), labels=model.classes_)


def named(model, name):
    return [family for family in model._model.plan.families if family.name == name]


def evidence_of_trees(model, rows=NEW):
    inner = model._model
    return inner.scorer().terms[-1].scores(inner.schema.bind(as_table(rows)), len(inner.classes))


def test_trees_find_what_groups_miss(monkeypatch):
    with_trees = NaiveBayes().fit(fine_table(4000), "label")
    monkeypatch.setattr(trees, "FEWEST_ROWS", np.inf)
    assert loss(with_trees) < 0.8 * loss(NaiveBayes().fit(fine_table(4000), "label"))


@pytest.mark.parametrize("seed", range(3))
def test_naive_columns_get_no_trees(seed):
    y = np.arange(4000) % 3
    X = np.random.default_rng(seed).normal(y[:, None] / 2, size=(4000, 8))
    assert not named(NaiveBayes().fit(X, y), "trees")


@pytest.mark.parametrize("most", [0, 3, 30])
def test_pairs_limits_the_trees_too(most):
    model = NaiveBayes(pairs=most).fit(fine_table(1500), "label")
    assert sum(len(term.features) > 1 for term in model._model.terms()) <= most


def test_a_leaf_is_the_cell_of_the_trees_own_axes():
    (family,) = named(model_of("trees"), "trees")
    table = model_of("trees")._model.schema.bind(as_table(NEW[:200]))
    for index, cells in enumerate(family.partition.cells(table)):
        levels = []
        axes, by_slot = family.partition.axes(index), family.partition.levels_of_slots(index)
        for feature, axis, own in zip(family.estimates[index], axes, by_slot):
            if isinstance(axis, np.ndarray):
                x = table.numbers_in(feature)
                slots = np.where(np.isnan(x), 1, 2 + np.searchsorted(axis, x, "right"))
            else:
                slots = table.slots((feature,), [axis.slot_of])[0]
            levels.append(own[slots] - 1)
        placed = 1 + np.ravel_multi_index(levels, family.partition.shapes[index], "clip")
        assert cells.tolist() == np.where(np.min(levels, axis=0) < 0, 0, placed).tolist()


def test_the_first_tree_observed_the_tallys_own_counts():
    inner = model_of("trees")._model
    family, counts = inner.plan.families[-1], inner.tally.statistics[-1].array
    assert family.observed == approx(counts)
    assert family.expected.sum(axis=0) == approx(counts.sum(axis=0))


def test_more_rows_are_not_said_once_for_each_tree():
    model = model_of("trees")
    more = copy.deepcopy(model).partial_fit(fine_table(9000, seed=2), "label")
    assert loss(more) < loss(model)
    assert loss(model.blank().partial_fit(fine_table(1500, seed=3), "label")) < 1.2 * loss(model)


def test_a_class_that_grows_everywhere_alike_changes_no_leaf():
    model = copy.deepcopy(model_of("trees"))
    model.partial_fit(fine_table(1500).filter(label="two"), "label")
    assert evidence_of_trees(model) == approx(evidence_of_trees(model_of("trees")))


def test_classes_may_come_and_go():
    model, before = copy.deepcopy(model_of("trees")), evidence_of_trees(model_of("trees"))
    model.partial_fit(NEW[:50].with_columns(label=pl.lit("new")), "label")
    assert evidence_of_trees(model) == approx(np.c_[np.zeros(len(NEW)), before])
    model.forget(fine_table(1500).filter(label="one"), "label")
    assert model.classes_.tolist() == ["new", "three", "two"]
    assert model.score(NEW.filter(pl.col("label") != "one"), "label") > 0.85


def test_a_leaf_without_rows_is_no_evidence():
    model = model_of("trees").blank().partial_fit(fine_table(3), "label")
    term = model._model.scorer().terms[-1]
    assert not term.evidence[:, term.counts.sum(axis=0) == 0].any()


def test_a_monotone_column_joins_no_tree():
    rows = fine_table(6000).with_columns(pl.col("label") == "three", again=pl.col("u"))
    (family,) = named(NaiveBayes(monotone={"u": True}).fit(rows, "label"), "trees")
    assert 0 not in family.features and 4 in family.features


@pytest.mark.parametrize("cuts", [(0,), (2, 1), (999,)])
def test_cuts_from_a_file_are_checked(cuts):
    (family,) = named(model_of("trees"), "trees")
    with pytest.raises(ValueError, match="cuts are out of range"):
        replace(family, cuts=[[cuts, *family.cuts[0][1:]], *family.cuts[1:]]).check()


def test_the_best_cut_is_that_of_trying_every_one():
    random = np.random.default_rng(0)
    codes, nodes = random.integers(9, size=(3, 200), dtype=np.uint8), random.integers(4, size=100)
    residuals = np.c_[random.normal(size=(100, 3)), random.random(100)]
    drawn = Drawn(np.arange(0, 200, 2, dtype=np.int32), residuals, nodes.astype(np.int32))

    def worth(parts):
        sums = np.array([residuals[parts == part].sum(axis=0) for part in set(parts)])
        return ((sums[:, :3] ** 2).sum(axis=1) / (sums[:, 3] + 2)).sum()

    found = np.empty((3, 2))
    best_cuts(codes, np.full(3, 9), np.arange(3), drawn, 4, 2.0, np.empty(16 * MOST_CODES), found)
    for column, own in zip(codes[:, ::2], found):
        gains = [worth(2 * nodes + (column >= cut)) - worth(nodes) for cut in range(1, 9)]
        assert own == approx([max(gains), 1 + np.argmax(gains)])


def test_fine_bins_are_those_of_searchsorted():
    edges = [np.arange(n, dtype=float) for n in (0, 7, 8, 63, 64, 200, 255)]
    x = np.r_[np.arange(-1, 256, 0.5), np.nan]
    slots = ByBin(range(7), edges).cells(as_table(np.tile(x[:, None], 7)))
    for own, found in zip(edges, slots):
        assert found.tolist() == [*(2 + np.searchsorted(own, x[:-1], "right")), 1]


def test_a_wide_table_keeps_columns_that_go_together_in_one_covariance():
    random, y = np.random.default_rng(0), np.arange(2000) % 2
    factors = np.tile(random.normal(size=(2000, 2)), 63)
    X = factors + random.normal(size=(2000, 126)) + y[:, None] * np.resize([0.4, 0.4, -0.4], 126)
    found = {tuple(family.features) for family in named(NaiveBayes().fit(X, y), "covariance")}
    assert found == {tuple(range(0, 126, 2)), tuple(range(1, 126, 2))}


def test_a_column_of_the_most_bins_and_blanks_fits_the_codes():
    random, shares = np.random.default_rng(0), np.tile([10, 1], 128)
    x = random.choice(256, 20_000, p=shares / shares.sum()) / 2
    z = random.random((20_000, 2))
    y = (x > 41) ^ (z[:, 0] > 0.37) ^ (z[:, 1] > 0.61)
    X = np.c_[np.where(random.random(20_000) < 0.03, np.nan, x), z]
    model = NaiveBayes().fit(X, y)
    assert named(model, "trees") and model.score(X, y) > 0.95


@pytest.mark.parametrize("weight", [1e-6, 1e4])
def test_the_weights_units_do_not_matter(weight):
    model = NaiveBayes().fit(fine_table(1500), "label", sample_weight=np.full(1500, weight))
    assert model.predict_proba(NEW) == approx(model_of("trees").predict_proba(NEW), abs=1e-6)

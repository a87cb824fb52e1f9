"""Each family's held-out evidence, and the score test, against counting again without the row."""

from dataclasses import replace

import numpy as np
import pytest
from family_tables import table as family_table
from pytest import approx

from naivete.data.inputs import as_table
from naivete.data.labels import as_labels
from naivete.families.base import Smoothing
from naivete.families.candidate import TuningRows
from naivete.families.interaction import Interaction
from naivete.families.registry import FAMILIES
from naivete.tuning import groups
from naivete.tuning.measurements import covariance_candidates
from naivete.tuning.solver import Solver
from naivete.tuning.validation import ValidationSet

N_ROWS, N_HELD = 400, 25
FRAME = family_table(N_ROWS)
TABLE = as_table(FRAME)


@pytest.fixture(params=["unweighted", "weighted"])
def rows(request):
    weights = np.random.default_rng(0).uniform(0.5, 2, N_ROWS)
    weights = weights if request.param == "weighted" else np.ones(N_ROWS)
    return TuningRows(TABLE, as_labels(FRAME["label"], N_ROWS, weights), unit=1.0)


def candidate_for(name, rows, *columns):
    (plain,) = FAMILIES[name].plain(tuple(map(FRAME.columns.index, columns)), Smoothing())
    return plain.candidate(rows)


def as_array(held_out, classes):
    """Estimates x rows x classes, relative to the first class."""
    found = []
    for table, cells, own in held_out:
        evidence = table[cells]
        if own is not None:
            evidence[np.arange(len(cells)), classes[: len(cells)]] = own
        found.append(evidence - evidence[:, :1])
    return np.array(found)


def relearned(family, rows, left_out, scored):
    """Each estimate on the `scored` rows, through the family's own term, without `left_out`."""
    labels = rows.labels.without(np.isin(np.arange(N_ROWS), left_out))
    statistics, found = family.count(TABLE, labels), []
    for only_one in np.eye(len(family.estimates)):
        term = replace(family, weights=only_one).term(statistics, labels.class_count())
        evidence = term.scores(TABLE.take(np.array(scored)), 3)
        found.append(evidence - evidence[:, :1])
    return np.array(found)


def left_out_in_turn(family, rows, n_rows=N_HELD):
    return np.concatenate([relearned(family, rows, [i], [i]) for i in range(n_rows)], axis=1)


@pytest.mark.parametrize(
    ("name", "columns"),
    [("categorical", ["a", "categorical"]), ("histogram", ["x", "poisson"]), ("text", ["text"])],
)
def test_leaving_one_out(rows, name, columns):
    candidate = candidate_for(name, rows, *columns)
    statistics = candidate.family.count(TABLE, rows.labels)
    held_out = as_array(candidate.held_out(statistics, N_HELD), rows.labels.codes)
    expected = left_out_in_turn(candidate.family, rows)
    # The closed forms keep the sum of all rows, and the vocabulary's size, as they were.
    assert held_out == approx(expected, abs=0.004)
    assert abs(relearned(candidate.family, rows, [], range(N_HELD)) - expected).max() > 0.03


@pytest.mark.parametrize("name", ["gaussian", "poisson", "bernoulli", "multinomial"])
def test_cross_validation(rows, name):
    candidate = candidate_for(name, rows, name, "multinomial 2")
    held_out = as_array(candidate.held_out(None, N_ROWS), rows.labels.codes)
    by_class = np.argsort(rows.labels.codes, kind="stable")
    for fold in (by_class[start::4] for start in range(4)):
        assert held_out[:, fold] == approx(relearned(candidate.family, rows, fold, fold), abs=1e-5)


def test_the_covariances_folds(rows, monkeypatch):
    monkeypatch.setattr("naivete.tuning.measurements._MOST_INCOMPLETE", 0.2)
    numbers = candidate_for("histogram", rows, "x", "y", "z")
    candidate = covariance_candidates([(feature, numbers) for feature in range(3)], rows, 1)[0]
    held_out = as_array(candidate.cross_validated(N_ROWS), rows.labels.codes)
    fold = np.argsort(rows.labels.codes, kind="stable")[::4]
    expected = relearned(candidate.family, rows, fold, fold)
    assert len(candidate.family.features) == 3
    complete = np.isnan(FRAME.select("x", "y", "z").to_numpy()[fold]).sum(axis=1) <= 1
    assert held_out[3:, fold[complete]] == approx(expected[3:, complete], abs=1e-4)
    assert held_out[:3, fold[~complete]] == approx(expected[:3, ~complete], abs=1e-4)


def interaction(rows, found):
    numbers = candidate_for("histogram", rows, "x", "y")
    named = candidate_for("categorical", rows, "a", "b")
    axes, has_blank = zip(numbers.levels(0), numbers.levels(1), named.levels(3), named.levels(4))
    return Interaction((0, 1, 3, 4), axes, has_blank, found, 0.5, weights=np.ones(len(found)))


def test_leaving_one_out_of_a_group(rows):
    family = interaction(rows, [(0, 1), (2, 3), (2, 3, 0)])
    cells = family.partition.cells(TABLE)
    held_out = family.leave_one_out(family.count(TABLE, rows.labels), cells, rows.labels)
    found = as_array(held_out, rows.labels.codes)[:, :N_HELD]
    assert found == approx(left_out_in_turn(family, rows), abs=1e-9)


def test_the_score_test_gives_the_losss_derivatives(rows, monkeypatch):
    monkeypatch.setattr(groups, "_LEAST_RIVAL", 0.0)
    pairs, labels, log_prior = [(0, 1), (2, 3), (1, 2)], rows.labels, np.log([0.3, 0.3, 0.4])
    validation = ValidationSet(labels.codes, labels.sample_weight, log_prior, 0, threads=1)
    search = groups.GroupSearch(
        interaction(rows, []), rows, Solver(validation, validation.prior_scores)
    )
    gradient, curvature = search.score_test(pairs)

    def loss(evidence):
        scores = log_prior + evidence
        own = scores[np.arange(N_ROWS), labels.codes]
        return (np.log(np.exp(scores).sum(axis=1)) - own) @ validation.sample_weight[:N_ROWS]

    for at, evidence in enumerate(left_out_in_turn(interaction(rows, pairs), rows, N_ROWS)):
        below, here, above = (loss(weight * evidence) for weight in (-1e-3, 0, 1e-3))
        assert gradient[at] == approx((above - below) / 2e-3, rel=1e-4)
        assert curvature[at] == approx((above - 2 * here + below) / 1e-6, rel=1e-3)

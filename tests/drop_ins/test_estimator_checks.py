"""scikit-learn's checks of its estimator conventions, with no expected failures."""

import pytest
from sklearn.utils import estimator_checks

from naivete import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

pytestmark = pytest.mark.parametrize(
    "kind", [GaussianNB, MultinomialNB, BernoulliNB, ComplementNB, CategoricalNB]
)


def test_check_estimator(kind):
    results = estimator_checks.check_estimator(kind(), on_fail=None, on_skip=None)
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_column_names(kind):
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())

"""Naive Bayes for real tables and text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use: importing scikit-learn takes over a second, and commands never need it.
_HOMES = {
    "NaiveBayes": "estimators.naive_bayes",
    "load": "estimators.naive_bayes",
    "GaussianNB": "estimators.gaussian_nb",
    "MultinomialNB": "estimators.count_nb",
    "BernoulliNB": "estimators.count_nb",
    "ComplementNB": "estimators.count_nb",
    "CategoricalNB": "estimators.categorical_nb",
    "read_table": "files.reader",
    "InputError": "errors",
    "DataWarning": "errors",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from naivete.errors import DataWarning as DataWarning
    from naivete.errors import InputError as InputError
    from naivete.estimators.categorical_nb import CategoricalNB as CategoricalNB
    from naivete.estimators.count_nb import BernoulliNB as BernoulliNB
    from naivete.estimators.count_nb import ComplementNB as ComplementNB
    from naivete.estimators.count_nb import MultinomialNB as MultinomialNB
    from naivete.estimators.gaussian_nb import GaussianNB as GaussianNB
    from naivete.estimators.naive_bayes import NaiveBayes as NaiveBayes
    from naivete.estimators.naive_bayes import load as load
    from naivete.files.reader import read_table as read_table


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'naivete' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"naivete.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

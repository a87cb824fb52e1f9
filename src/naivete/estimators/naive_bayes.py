"""The estimator for tables of any kind."""

import operator
import threading
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from naivete import export
from naivete.data.kinds import Declared
from naivete.data.labels import (
    UNWEIGHTED,
    as_labels,
    as_sample_weight,
    label_array,
)
from naivete.data.table import Name
from naivete.data.values import filled, plain
from naivete.errors import InputError, shown
from naivete.estimators import answers, routing
from naivete.insight.effect_tables import effect_columns
from naivete.insight.evaluation import Evaluation, evaluate_model
from naivete.insight.explanation import Explanation
from naivete.insight.plots import plots
from naivete.insight.scorecard import scorecard_of
from naivete.insight.summary import Summary, column_table, summarise
from naivete.model.encoding import fields_of
from naivete.model.file import Path, load_model, save_model
from naivete.model.model import Model
from naivete.model.scorer import Scorer
from naivete.model.settings import TEXTBOOK, Settings
from naivete.training import fit as training
from naivete.training.source import Batched
from naivete.training.unlabelled import check_settings, with_unlabelled

if TYPE_CHECKING:
    import polars as pl

_LIVE_PARAMETERS = ("priors", "costs", "cutoff", "n_jobs")  # A change to these needs no new fit.
# These are part of a plan, so a model from blank() cannot change them.
_PLAN_PARAMETERS = ("tune", "columns", "pairs", "monotone", "bins", "half_life", "alpha", "ddof")
_STARTING = threading.Lock()  # Two threads may both bring a model its first row.


class NaiveBayes(ClassifierMixin, BaseEstimator):
    """Naive Bayes on a table whose columns may each be of another kind.

    Parameters
    ----------
    tune : bool, default=True
        Learn bins, weights and column pairs from a sample. A model that starts from
        `partial_fit` or `learn_one` learns bins and weights as it goes. False gives the plain
        model.
    columns : dict or str, optional
        Kinds for some columns, as {column: kind}, or one kind for all. docs/tables.md lists
        them, and so does the error for an unknown one.
    priors : dict, sequence or "uniform", optional
        Class probabilities to use in place of the observed rates. These, the costs and the
        cut-off may be changed after fitting.
    costs : dict, optional
        {(true, predicted): cost}. Other mistakes cost 1. They change decisions, not probabilities.
    cutoff : dict, optional
        {label: probability}: that label is the answer from that probability up, and never below it.
    pairs : int, optional
        The most terms of several columns that tuning may add. 0 keeps the model additive.
    monotone : dict, optional
        {column: label}: more of that column never makes that label less likely. For two classes.
    bins : int or dict, optional
        At most so many bins, with round edges, for each column of numbers. A dict gives some
        columns a count or a list of edges, and "*" stands for the rest.
    half_life : float or "auto", optional
        Let old rows fade: a row counts half as much after so many more. "auto" weighs several.
    alpha : float, default=1.0
        Laplace smoothing. In a tuned model it scales the smoothing that tuning uses.
    ddof : float, default=0
        A variance divides by the count less this.
    n_jobs : int, optional
        Threads to use. None and -1 mean every core.
    random_state : int, optional
        Seeds the tuning sample. None is a fixed seed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_count_, class_prior_ : ndarray of shape (n_classes,)
    kinds_ : dict of {column: kind}
    feature_importances_ : ndarray of shape (n_features_in_,)
    n_features_in_ : int
    feature_names_in_ : ndarray of str, if the columns had such names

    Examples
    --------
    >>> rows = [{"x": 0, "y": "a"}, {"x": 2, "y": "a"}, {"x": 4, "y": "b"}, {"x": 6, "y": "b"}]
    >>> model = NaiveBayes().fit(rows, "y")
    >>> round(model.predict_proba_one({"x": 2.5})["a"], 6)
    0.880797
    """

    _model: Model
    _like: Model  # Set by blank(): a model without rows, whose plan `fit` keeps.
    _applied: tuple[Any, ...]  # The very objects that _LIVE_PARAMETERS were when last applied.

    def __init__(  # noqa: PLR0913  scikit-learn wants every parameter by name.
        self,
        *,
        tune: bool = True,
        columns: Declared = None,
        priors: Any = None,
        costs: Mapping[tuple[Any, Any], float] | None = None,
        cutoff: Mapping[Any, float] | None = None,
        pairs: int | None = None,
        monotone: Mapping[Name, Any] | None = None,
        bins: int | Mapping[Name, Any] | None = None,
        half_life: float | str | None = None,
        alpha: float = 1.0,
        ddof: float = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.tune = tune
        self.columns = columns
        self.priors = priors
        self.costs = costs
        self.cutoff = cutoff
        self.pairs = pairs
        self.monotone = monotone
        self.bins = bins
        self.half_life = half_life
        self.alpha = alpha
        self.ddof = ddof
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def textbook(cls, **settings: Any) -> Self:
        """The model as taught: plain, with no smoothing and the sample variance."""
        return cls(**TEXTBOOK | settings)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, unlabelled: Any = None) -> Self:
        """Learn from scratch. `y` and `sample_weight` are values, or the names of columns.

        `unlabelled` are more rows, in any form that X may have, to learn from without their labels.
        """
        like = getattr(self, "_like", None)
        settings = self._settings()
        self._check_plan_parameters()
        source = routing.source(X, y, sample_weight, self._model if like else None, self.columns)
        if unlabelled is not None:
            check_settings(settings, has_plan=like is not None)
        model = training.train(source, settings, like, closed=like is None)
        if unlabelled is not None:
            model = with_unlabelled(model, source, routing.tables(model, unlabelled))
        self._adopt(model)
        return self

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn more rows. `classes` may list labels that are yet to come."""
        declared = () if classes is None else _declared(classes)
        if not hasattr(self, "_model"):
            with _STARTING:
                if not hasattr(self, "_model"):
                    source = routing.source(X, y, sample_weight, None, self.columns)
                    self._adopt(training.start(source, self._settings(), declared))
                    return self
        self._check_plan_parameters()
        training.update(
            self._fitted, routing.source(X, y, sample_weight, self._model, self.columns), declared
        )
        return self

    def learn_one(self, row: Any, label: Any, sample_weight: float | None = None) -> Self:
        """Learn one row: a dict, a list of values, or a string."""
        if not hasattr(self, "_model"):
            return self.partial_fit(routing.as_batch(row), [label], sample_weight=sample_weight)
        label = filled(plain(label))
        weight = UNWEIGHTED if sample_weight is None else as_sample_weight(sample_weight, 1)
        if label is None:
            training.warn_of_unlabelled(1)
        elif sample_weight is None or weight[0]:
            self._check_plan_parameters()
            self._fitted.learn_one(row, label, weight)
        return self

    def forget(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take learned rows out again. Where they were clearly never learned, nothing changes."""
        training.forget(
            self._fitted, routing.source(X, y, sample_weight, self._fitted, self.columns)
        )
        return self

    def merge(self, other: "NaiveBayes") -> Self:
        """A new model that has learned the rows of both. Their plans must agree."""
        if not isinstance(other, NaiveBayes):
            raise InputError(
                f"merge takes another NaiveBayes, not {shown(other)}. Load or fit one."
            )
        return self._around(self._fitted.merged(other._fitted))

    def blank(self) -> Self:
        """A model with this plan and no rows. Its `fit` keeps the plan, so such models merge."""
        blank = self._around(self._fitted.blank())
        blank._like = self._fitted.blank()
        return blank

    def predict(self, X: Any) -> ndarray:
        """The likeliest label for each row, unless costs or a cut-off choose another."""
        return routing.answer(self._fitted, X, answers.labels)

    def predict_proba(self, X: Any) -> ndarray:
        """Probabilities, rows x classes, in the order of `classes_`."""
        return routing.answer(self._fitted, X, Scorer.probabilities)

    def predict_log_proba(self, X: Any) -> ndarray:
        """The natural logs of `predict_proba`, exact where those round to 0."""
        return routing.answer(self._fitted, X, Scorer.log_probabilities)

    def predict_joint_log_proba(self, X: Any) -> ndarray:
        """The log of prior times likelihoods, not normalised."""
        return routing.answer(self._fitted, X, partial(answers.joint, self._fitted.plan))

    def predict_one(self, row: Any) -> Any:
        """A label, from whichever columns the row names; None before anything is learned."""
        if not self._has_learned():
            return None
        return self._fitted.label_of_one(row)

    def predict_proba_one(self, row: Any) -> dict[Any, float]:
        """{label: probability}, from whichever columns the row names; empty before any learning."""
        return self._fitted.probabilities_of_one(row) if self._has_learned() else {}

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, on the rows that have a label."""
        source = routing.source(X, y, sample_weight, self._fitted, self.columns)
        right, total = source.fold(partial(answers.hits, self._model), operator.add)
        return float(right / total) if total else float("nan")

    def explain(self, X: Any) -> Explanation:
        """Each column's and each term's evidence, for a table or for one row or question."""
        how = partial(Explanation, self._fitted)
        if routing.is_question(self._model, X):
            return self._model.answer_one(X, how)
        return self._model.answer(routing.whole_table(self._fitted, X), how)

    def summary(self, terms: bool = False) -> Summary:
        """The classes, and each column's kind and importance. It has `to_dict()` too.

        With `terms`, it also lists every term and its weight.
        """
        return summarise(self._fitted, terms)

    def table(self, column: Name) -> "pl.DataFrame":
        """One column's statistics by class: raw, with what smoothing made of them beside."""
        return _frame(column_table(self._fitted, column))

    def effects(self, column: Name) -> "pl.DataFrame":
        """What one column adds to each class's log-odds, by bin, with the training counts."""
        return _frame(effect_columns(self._fitted, column))

    def scorecard(
        self, label: Any, points: float = 600, odds: float = 50, pdo: float = 20
    ) -> "pl.DataFrame":
        """Each bin's rows, rate of `label`, weight of evidence and points.

        A row's points add up to `points` at odds of `odds` to 1 on `label`, and to `pdo` more each
        time that the odds double. The model needs two classes, and `pairs=0`.
        """
        return _frame(scorecard_of(self._fitted, label, points, odds, pdo))

    def drift(self, X: Any) -> "pl.DataFrame":
        """How each column of new rows compares with the training rows. They need no labels."""
        from naivete.insight.drift import FRAME_COLUMNS, drift_of

        found = drift_of(self._fitted, routing.tables(self._model, X)).columns
        return _frame({name: [own[name] for own in found] for name in FRAME_COLUMNS})

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        by: Name | None = None,
        suspects: int = 0,
    ) -> Evaluation:
        """Accuracy, log-loss, AUC, calibration and more on labelled rows, with plots of them.

        `by` names a column, for each of whose values the measures are given again.
        `suspects` lists so many rows whose labels the model doubts most.
        """
        source = routing.source(X, y, sample_weight, self._fitted, self.columns, also=[by])
        if not isinstance(source, Batched):
            raise InputError("evaluate needs rows on this machine. Use score, or collect a sample.")
        return evaluate_model(self._model, source, by, suspects)

    def plot(self, *columns: Name, ax: Any = None) -> Any:
        """Draw what one column or a pair does to the score; by default, the most important columns.

        Takes and returns matplotlib axes, or an array of them.
        """
        return plots("columns").plot(self._fitted, columns, ax)

    def plot_importances(self, ax: Any = None) -> Any:
        """Draw each column's share of the evidence."""
        return plots("reasons").importance(self._fitted, ax)

    def to_sql(
        self,
        table: str = "t",
        dialect: str = "duckdb",
        keep: Sequence[str] = (),
        reasons: int = 0,
        toward: Any = None,
    ) -> str:
        """One SELECT for sqlite, duckdb or postgres: the `keep` columns, prediction, p_<class>.

        With `reasons`, it also gives each row's strongest so many, and their sizes. They are for
        the prediction, or for the class `toward`.
        """
        return export.to_sql(self._fitted, table, dialect, keep, reasons, toward)

    def to_onnx(self) -> Any:
        """An onnx.ModelProto whose outputs are label and probabilities."""
        return export.to_onnx(self._fitted)

    def to_js(self) -> str:
        """An ES module without dependencies, whose `predict(row)` answers as this model does."""
        return export.to_js(self._fitted)

    def save(self, path: Path) -> None:
        """Write one data-only file. If that fails, an earlier file stays as it was."""
        save_model(self._fitted, path)

    @property
    def classes_(self) -> ndarray:
        return label_array(self._fitted.classes)

    @property
    def class_count_(self) -> ndarray:
        return self._fitted.class_count.copy()

    @property
    def class_prior_(self) -> ndarray:
        return self._fitted.prior()

    @property
    def kinds_(self) -> dict[Name, str]:
        schema = self._fitted.schema
        return dict(zip(schema.columns, schema.kinds))

    @property
    def feature_importances_(self) -> ndarray:
        with self._fitted.lock:
            return self._model.importances().copy()

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted.schema.columns)

    @property
    def feature_names_in_(self) -> ndarray:
        if "_feature_names" in vars(self):
            return self._feature_names
        columns = self._fitted.schema.columns
        if not all(isinstance(name, str) for name in columns):
            raise AttributeError("The training columns had no names.")
        return np.array(columns, dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        """Tools such as SHAP assign this on their own copy. The columns keep their names."""
        self._feature_names = names

    @property
    def _fitted(self) -> Model:
        """The model, with any change to the _LIVE_PARAMETERS applied to it."""
        if not hasattr(self, "_model"):
            raise NotFittedError(
                "This NaiveBayes is not fitted yet. Call fit, partial_fit or learn_one first."
            )
        priors, costs, cutoff, n_jobs = self._applied
        is_same = self.priors is priors and self.costs is costs and self.cutoff is cutoff
        if not is_same or self.n_jobs != n_jobs:
            changed = {
                name: _copied(getattr(self, name))
                for name, applied in zip(_LIVE_PARAMETERS, self._applied)
                if getattr(self, name) is not applied
            }
            self._model.change_settings(replace(self._model.settings, **changed))
            self._adopt(self._model)
        return self._model

    def _adopt(self, model: Model) -> None:
        self._applied = tuple(getattr(self, name) for name in _LIVE_PARAMETERS)
        self._model = model
        self.__dict__.pop("_feature_names", None)

    def _check_plan_parameters(self) -> None:
        """A blank model keeps its plan, so a parameter that the plan fixes cannot take effect."""
        if not hasattr(self, "_like"):
            return
        for name in _PLAN_PARAMETERS:
            if _copied(getattr(self, name)) != getattr(self._model.settings, name):
                raise InputError(
                    f"{name} cannot change in a model from blank(), which keeps its plan. Set it "
                    "back, or fit a new NaiveBayes with it."
                )

    def _has_learned(self) -> bool:
        return hasattr(self, "_model") and self._model.has_learned

    def _settings(self) -> Settings:
        return Settings(
            **{field.name: _copied(getattr(self, field.name)) for field in fields(Settings)}
        )

    @classmethod
    def _around(cls, model: Model) -> Self:
        """A fitted estimator that wraps the model, and has its settings as parameters."""
        estimator = cls(**fields_of(model.settings))
        estimator._adopt(model)
        return estimator

    @property
    def _repr_html_(self) -> Any:
        """Once fitted, a notebook shows the summary in place of the parameters."""
        return self.summary()._repr_html_ if self._has_learned() else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if self._has_learned() else bundle

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if hasattr(self, "_like"):
            twin._like = self._like
            twin._adopt(self._fitted.blank())
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def load(path: Path) -> NaiveBayes:
    """Open a file that `save` or `naivete train` wrote. Nothing in it is ever run."""
    return NaiveBayes._around(load_model(path))


def _frame(columns: Mapping[str, Sequence[Any]]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame([pl.Series(name, own, strict=False) for name, own in columns.items()])


def _declared(classes: Any) -> tuple[Any, ...]:
    if isinstance(classes, str) or not np.iterable(classes):
        raise InputError(f"classes must be a list of labels, not {shown(classes)}.")
    labels = list(classes)
    return as_labels(labels, len(labels)).classes


def _copied(setting: Any) -> Any:
    """A copy, so that the user's later edits cannot reach a fitted model."""
    if hasattr(setting, "items"):
        return {
            key: np.asarray(own).tolist() if np.ndim(own) else own for key, own in setting.items()
        }
    return setting.copy() if isinstance(setting, list | ndarray) else setting

"""Shapley values of a model's scores, from its predictions alone."""

import math
from itertools import combinations

import numpy as np
import polars as pl


def centred(scores):
    return scores - scores.mean(axis=-1, keepdims=True)


def exact_shapley_values(model, row, background):
    """By every subset of the columns. `row` is a frame of one row."""
    names = background.columns
    subsets = [own for size in range(len(names) + 1) for own in combinations(names, size)]
    worth = {
        frozenset(known): model.predict_log_proba(
            background.with_columns(pl.lit(row[name][0]).alias(name) for name in known)
        ).mean(axis=0)
        for known in subsets
    }
    return np.array(
        [
            sum(
                (worth[known | {name}] - worth[known])
                / len(names)
                / math.comb(len(names) - 1, len(known))
                for known in worth
                if name not in known
            )
            for name in names
        ]
    )


def sampled_shapley_values(model, rows, background, n_orders):
    """Each order of the columns is also walked backwards."""
    random, (n_rows, width), total = np.random.default_rng(0), rows.shape, 0
    both, own = pl.concat([rows, background]), np.arange(n_rows)[:, None]
    for _ in range(n_orders):
        other = n_rows + random.integers(len(background), size=(n_rows, 1))
        ranks = random.random((n_rows, width)).argsort(axis=1)
        for order in (ranks, width - 1 - ranks):
            sources = np.where(order < np.arange(width + 1)[:, None, None], own, other).reshape(
                -1, width
            )
            mixed = pl.DataFrame([column.gather(at) for column, at in zip(both, sources.T)])
            scores = model.predict_log_proba(mixed).reshape(width + 1, n_rows, -1)
            total += np.diff(scores, axis=0)[order, own]
    return total / n_orders / 2

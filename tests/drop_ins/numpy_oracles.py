"""Each model's joint log probability in plain NumPy, with NaN cells skipped."""

import numpy as np


def membership(y, weights):
    """Classes x rows: each row's weight, under its class."""
    return (np.unique(y)[:, None] == y) * weights


def log_prior(members):
    return np.log(members.sum(axis=1) / members.sum())


def gaussian(X, members, asked):
    seen = members @ ~np.isnan(X)
    mean = members @ np.nan_to_num(X) / seen
    variance = np.array([w @ np.nan_to_num(X - m) ** 2 for w, m in zip(members, mean)]) / seen
    logs = [np.log(2 * np.pi * v) + (asked - m) ** 2 / v for m, v in zip(mean, variance)]
    return log_prior(members) - np.nansum(logs, axis=2).T / 2


def _log_shares(counts):
    return np.log((counts + 1) / (counts + 1).sum(axis=1, keepdims=True))


def multinomial(X, members, asked):
    return log_prior(members) + np.nan_to_num(asked) @ _log_shares(members @ np.nan_to_num(X)).T


def complement(X, members, asked):
    counts = members @ np.nan_to_num(X)
    return -np.nan_to_num(asked) @ _log_shares(counts.sum(axis=0) - counts).T


def bernoulli(X, members, asked):
    yes = (members @ (X > 0) + 1) / (members @ ~np.isnan(X) + 2)
    return log_prior(members) + (asked > 0) @ np.log(yes).T + (asked <= 0) @ np.log(1 - yes).T


def categorical(X, members, asked):
    joint = log_prior(members)
    for column, question in zip(X.T, asked.T):
        codes = np.arange(np.nanmax(column[members.any(axis=0)]) + 1)
        logs = _log_shares(members @ (column[:, None] == codes))
        joint = joint + (question[:, None] == codes) @ logs.T
    return joint


ORACLES = {
    "GaussianNB": gaussian,
    "MultinomialNB": multinomial,
    "ComplementNB": complement,
    "BernoulliNB": bernoulli,
    "CategoricalNB": categorical,
}

"""The same matrix in each of the forms that users hold one in."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    records = np.zeros(X.shape, [("pad", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


def chunked_polars(X):
    frame = pl.DataFrame(X, orient="row", nan_to_null=True)
    return pl.concat([frame[: len(X) // 2], frame[len(X) // 2 :]], rechunk=False)


def mixed_pandas(X):
    types = ["float64", "float32", "Int16", "Float64", "object"]
    return pd.DataFrame(X).astype({j: types[j % 5] for j in range(X.shape[1])})


def untidy(layout, shuffled=False, repeated=False, index=np.int32):
    """CSR or CSC that SciPy has not put in order, with some zeros stored."""

    def build(X):
        rng, by_row = np.random.default_rng(0), X if layout is sparse.csr_array else X.T
        major, minor = np.nonzero((by_row != 0) | (rng.random(by_row.shape) < 0.1))
        values = by_row[major, minor]
        if repeated:
            major, minor = np.repeat(major, 2), np.repeat(minor, 2)
            values = np.column_stack([values + 1, np.full(len(values), -1)]).ravel()
        order = np.lexsort((rng.random(len(minor)) if shuffled else minor, major))
        bounds = np.searchsorted(major, np.arange(len(by_row) + 1))
        matrix = layout((values[order], minor[order], bounds), shape=X.shape)
        matrix.indices, matrix.indptr = matrix.indices.astype(index), bounds.astype(index)
        return matrix

    return build


DENSE = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "rows reversed": lambda X: X[::-1].copy()[::-1],
    "columns reversed": lambda X: X[:, ::-1].copy()[:, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "mixed pandas": mixed_pandas,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "chunked polars": chunked_polars,
}
SPARSE = {
    "CSR": sparse.csr_matrix,
    "CSC": sparse.csc_array,
    "COO repeated": lambda X: untidy(sparse.csr_array, shuffled=True, repeated=True)(X).tocoo(),
    "LIL": sparse.lil_array,
    **{
        f"{name} {trouble}": untidy(layout, **options)
        for name, layout in {"CSR": sparse.csr_array, "CSC": sparse.csc_array}.items()
        for trouble, options in {
            "unsorted": {"shuffled": True},
            "repeated": {"repeated": True},
            "unsorted and repeated": {"shuffled": True, "repeated": True},
            "int64": {"index": np.int64},
        }.items()
    },
}

"""The log-loss, its derivatives and its minimum, against NumPy and SciPy."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import false_discovery_control, norm

from naivete.families.candidate import HeldOut
from naivete.tuning.significance import critical_z
from naivete.tuning.solver import Solver
from naivete.tuning.validation import ValidationSet

N_ROWS, N_ESTIMATES = 403, 6


class Problem:
    """Noisy estimates, of which the last is misleading and two are near twins."""

    def __init__(self, n_classes, seed=0):
        random = np.random.default_rng(seed)
        self.y = random.integers(n_classes, size=N_ROWS)
        signal = np.array([1.0, 0.5, 0.5, 0.2, 0.0, -0.4])[:, None, None]
        self.evidence = random.normal(size=(N_ESTIMATES, N_ROWS, n_classes))
        self.evidence[2] = self.evidence[1] + self.evidence[2] / 5
        self.evidence += signal * np.eye(n_classes)[self.y]
        self.log_prior = np.log(random.dirichlet([5] * n_classes))
        weights = random.uniform(0.5, 2, N_ROWS)
        self.validation = ValidationSet(self.y, weights, self.log_prior, N_ESTIMATES, threads=2)
        self.estimates = self.validation.add(map(HeldOut.by_row, self.evidence))
        self.row_weights = weights * weights.sum() / (weights @ weights)

    def numpy_loss(self, weights):
        logs = log_softmax(self.log_prior + np.tensordot(weights, self.evidence, 1), axis=1)
        return -logs[np.arange(N_ROWS), self.y] @ self.row_weights

    def loss(self, weights):
        scores = self.validation.scores(self.estimates, weights)
        return self.validation.loss(self.validation.prior_scores + scores)


@pytest.fixture(params=[2, 3, 7])
def problem(request):
    return Problem(request.param)


AT = np.array([0.8, 0.3, 0.0, 0.5, 0.1, 0.2])
STEPS = 1e-3 * np.eye(N_ESTIMATES)


def finite_hessian(f):
    def second(a, b):
        return (f(AT + a + b) - f(AT + a - b) - f(AT - a + b) + f(AT - a - b)) / 4e-6

    return np.array([[second(a, b) for b in STEPS] for a in STEPS])


def test_the_loss(problem):
    assert problem.loss(AT).total == approx(problem.numpy_loss(AT), rel=1e-6)


def test_derivatives_equal_finite_differences(problem):
    f = problem.numpy_loss
    gradient, curvature = problem.validation.derivatives(problem.estimates, problem.loss(AT))
    assert gradient == approx([(f(AT + step) - f(AT - step)) / 2e-3 for step in STEPS], abs=1e-3)
    assert curvature == approx(finite_hessian(f).diagonal(), rel=1e-4)


def test_the_sampled_hessian_is_near_the_exact_one(problem):
    sampled = problem.validation.hessian(problem.estimates, problem.loss(AT))
    exact = finite_hessian(problem.numpy_loss)
    assert np.linalg.norm(sampled - exact) < 0.1 * np.linalg.norm(exact)


@pytest.mark.parametrize(("l1", "lower"), [(0.0, 0.0), (12.0, 0.0), (0.0, -np.inf)])
def test_the_solver_finds_scipys_minimum(problem, l1, lower):
    def objective(weights):
        return problem.numpy_loss(weights) + l1 * weights.sum() + 1.5 * weights @ weights / 2

    best = minimize(
        objective, np.zeros(N_ESTIMATES), bounds=[(lower, None)] * N_ESTIMATES, tol=1e-13
    )

    def solved(**options):
        solver = Solver(problem.validation, problem.validation.prior_scores)
        solver.include(problem.estimates, l2=1.5, l1=l1, lower=lower).solve(**options)
        assert solver.loss.total == approx(problem.numpy_loss(solver.weights[problem.estimates]))
        return solver.weights[problem.estimates]

    assert solved(tolerance=1e-12) == approx(best.x, abs=5e-3)
    assert objective(solved()) == approx(best.fun, rel=1e-3)
    assert (solved()[-1] < 0) == (lower < 0)


def test_degrees_of_freedom_count_the_weights_in_use(problem):
    solver = Solver(problem.validation, problem.validation.prior_scores)
    solver.include(problem.estimates, l2=1e-6).solve()
    assert solver.degrees_of_freedom() == approx(np.count_nonzero(solver.weights), abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_critical_z_admits_what_benjamini_and_hochberg_do(seed):
    random = np.random.default_rng(seed)
    z_scores = random.normal(0, 2**0.5, 200) + 4 * (np.arange(200) < 10 * seed)
    expected = false_discovery_control(norm.sf(z_scores, scale=2**0.5)) <= 0.25
    assert ((z_scores >= critical_z(z_scores, 0.25, 200, null_variance=2)) == expected).all()

"""scikit-learn's own tests of naive Bayes, read from the installed package and run on ours."""

import re
from inspect import getsource
from pathlib import Path

import pytest
import sklearn

SUITE = Path(sklearn.__file__).parent / "tests" / "test_naive_bayes.py"
PRIVATE_OR_ARRAY_API = re.compile(r"\._(check_alpha|update_mean_variance)\(|def \w*array_api")


@pytest.fixture(params=[0, 42])
def global_random_seed(request):
    return request.param


@pytest.fixture(params=["float32", "float64"])
def global_dtype(request):
    return request.param


def upstream_tests():
    source, swaps = re.subn(r"from sklearn\.naive_bayes ", "from naivete ", SUITE.read_text())
    assert swaps == 1
    # Version 1.8 compares logs of about 1e-15 to 7 digits here. This is 1.9's tolerance.
    source = source.replace("(X2), log_prob_x_y)", "(X2), log_prob_x_y, atol=1e-12)")
    names = {"__name__": __name__}
    exec(compile(source, SUITE, "exec"), names)
    tests = {name: test for name, test in names.items() if name.startswith("test_")}
    assert len(tests) > 25
    return {
        n: test for n, test in tests.items() if not PRIVATE_OR_ARRAY_API.search(getsource(test))
    }


globals().update(upstream_tests())

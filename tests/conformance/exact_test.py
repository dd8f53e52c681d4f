"""The conformance files that fail because their expected values carry rounding errors: ours are at least as close."""

import os
import subprocess

import ml_dtypes
import mpmath
import numpy as np
import pytest
from run_tests import CONFORMANCE, INEXACT_FILES, TIERS, without_checks

pytestmark = pytest.mark.skipif(not (CONFORMANCE / "testdata").is_dir(), reason="there are no conformance files")

mpmath.mp.prec = 200
as_exact, cosh, sinh, exp, log = (
    np.frompyfunc(function, 1, 1) for function in (mpmath.mpf, mpmath.cosh, mpmath.sinh, mpmath.exp, mpmath.log)
)


def grouped_convolution(x, kernel):
    """Each input feature makes four, by a kernel of three weights that lie two apart."""
    return sum(np.repeat(x, 4, axis=1)[:, :, 2 * k : 2 * k + 5] * kernel[:, 0, k, None] for k in range(3))


def beyond_3_ulp(ours, expected):
    return abs(ours.astype(float) - expected.astype(float)) > 3 * np.spacing(np.minimum(abs(ours), abs(expected)))


def beyond_a_thousandth(ours, expected):
    return abs(ours.astype(float) - expected.astype(float)) > 1e-3


# For each file, its exact answer, and where its check fails.
ANSWERS = {
    "conv_general_dilated_float32_2_3_9_float32_12_1_3": (grouped_convolution, beyond_3_ulp),
    "cosh_float32_20_20_chlo": (cosh, beyond_3_ulp),
    "cumlogsumexp_float32_8_9": (lambda x: log(np.cumsum(exp(x[::-1]), axis=0))[::-1], beyond_3_ulp),
    "cumsum_bfloat16_8_9": (lambda x: np.cumsum(x, axis=0), beyond_3_ulp),
    "sinh_float32_20_20_chlo": (sinh, beyond_a_thousandth),
}


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("name", INEXACT_FILES)
def test_ours_is_at_least_as_close(cxla, tmp_path, name, tier):
    path, program = CONFORMANCE / "testdata" / f"{name}.mlir", tmp_path / "program.mlir"
    program.write_text(without_checks(path))
    environment = os.environ | {"CXLA_JIT": tier}

    def results(entry):
        command = [cxla, "run", program, "--no-folding", "--entry", entry, "-o", tmp_path / entry]
        subprocess.run(command, env=environment, check=True)
        arrays = [np.load(file) for file in sorted((tmp_path / entry).iterdir())]
        return [array.view(ml_dtypes.bfloat16) if array.dtype.kind == "V" else array for array in arrays]

    answer, fails = ANSWERS[name]
    (ours,), (expected,) = results("main"), results("expected")
    exact = answer(*(as_exact(array.astype(float)) for array in results("inputs")))
    our_errors, their_errors = (abs(as_exact(array.astype(float)) - exact) for array in (ours, expected))
    disputed = fails(ours, expected)

    report = subprocess.run([cxla, "check", path], env=environment, capture_output=True, text=True).stdout
    assert f": {disputed.sum()} of {disputed.size} elements failed" in report
    assert (our_errors <= their_errors)[disputed].all()
    assert our_errors.max() <= their_errors.max() < 0.01 * abs(exact).max()

"""The calls to LAPACK in programs that JAX lowered for its CPU back end, through the command."""

import os
import subprocess
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy
from jax.lax import linalg

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
ONE_WAY = [([], {})]


def lower(function, *arguments):
    return jax.jit(function, keep_unused=True).lower(*arguments).as_text()


def adjoint(x):
    return np.swapaxes(x, -1, -2).conj()


def assert_close(got, want):
    """To a few roundings of the largest element, with NaN in the same places."""
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    scale = np.abs(want[np.isfinite(want)]).max(initial=0)
    np.testing.assert_allclose(
        got, want, rtol=0, atol=0 if got.dtype.kind == "i" else 500 * np.finfo(got.dtype).eps * scale
    )


def agrees(runner, function, *arguments, **options):
    results = runner.run(lower(function, *arguments), *arguments, **options)
    for got, want in zip(results, jax.tree.leaves(jax.jit(function)(*arguments)), strict=True):
        assert_close(got, want)


def refusal(runner, text, *arguments, **environment):
    command = [runner.cxla, "run" if arguments else "check", *runner.save(text, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=60)
    assert done.returncode == 1, done
    return done.stdout + done.stderr


def factorisations(a):
    """Those of any matrix that are unique."""
    turned, taus = jax.numpy.linalg.qr(a, "raw")
    k = min(a.shape[-2:])
    return (
        linalg.lu(a),
        linalg.qr(a, full_matrices=True),
        linalg.qr(a, pivoting=True, full_matrices=False),
        linalg.householder_product(turned.mT[..., :k], taus[..., : k // 2]),
        [linalg.svd(a, compute_uv=False, algorithm=way) for way in (None, linalg.SvdAlgorithm.QR)],
    )


def reductions(a):
    return linalg.hessenberg(a), linalg.tridiagonal(a, lower=True), linalg.tridiagonal(a, lower=False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_unique_factorisations_agree_with_xla(runner, draw, dtype):
    def function(tall, wide, square, single):
        return factorisations(tall), factorisations(wide), reductions(square), reductions(single)

    arguments = (draw(*shape, dtype=dtype) for shape in [(2, 3, 7, 4), (3, 6), (2, 5, 5), (1, 1)])
    agrees(runner, function, *arguments, ways=ONE_WAY)


@pytest.mark.parametrize("dtype", DTYPES)
def test_reflectors_multiply_as_their_product_does(runner, draw, dtype):
    def function(a, c):
        turned, taus = jax.numpy.linalg.qr(a, "raw")
        sides = [(True, c), (False, c.mT)]
        products = [
            linalg.ormqr(turned.mT, taus, x, left=left, transpose=t) for left, x in sides for t in (False, True)
        ]
        return linalg.qr(a)[0], products

    a, c = draw(2, 7, 4, dtype=dtype), draw(2, 7, 3, dtype=dtype)
    q, *products = runner.run(lower(function, a, c), a, c, ways=ONE_WAY)
    for got, want in zip(products, [q @ c, adjoint(q) @ c, c.mT @ q, c.mT @ adjoint(q)], strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3, 40, 30), (28, 90), (90, 28)])
def test_singular_vectors(runner, draw, dtype, shape):
    def function(a):
        ways = (None, linalg.SvdAlgorithm.QR)
        return [linalg.svd(a, full_matrices=full, algorithm=way) for way in ways for full in (False, True)]

    a, k = draw(*shape, dtype=dtype), min(shape[-2:])
    results = runner.run(lower(function, a), a, ways=ONE_WAY)
    for u, s, vt in zip(*[iter(results)] * 3, strict=True):
        assert_close(u[..., :k] * s[..., None, :] @ vt[..., :k, :], a)
        for gram in (adjoint(u) @ u, vt @ adjoint(vt)):
            assert_close(gram, np.broadcast_to(np.eye(gram.shape[-1], dtype=dtype), gram.shape))


@pytest.mark.parametrize("dtype", DTYPES)
def test_eigenvectors(runner, draw, dtype):
    def function(a, lower, upper):
        eigh = partial(linalg.eigh, symmetrize_input=False)
        return (
            linalg.eig(a),
            linalg.eig(a, compute_right_eigenvectors=False),
            linalg.schur(a),
            linalg.schur(a, compute_schur_vectors=False),
            eigh(lower, lower=True),
            eigh(upper, lower=False),
        )

    a = draw(9, 30, 30, dtype=dtype)
    hermitian, above = a + adjoint(a), np.triu(np.ones((30, 30), bool), 1)
    arguments = a, np.where(above, np.nan, hermitian), np.where(above.T, np.nan, hermitian)
    w, left, right, w_alone, left_alone, t, q, t_alone, *pairs = runner.run(lower(function, *arguments), *arguments)
    assert_close(a @ right, right * w[:, None, :])
    assert_close(adjoint(left) @ a, w[:, :, None] * adjoint(left))
    assert_close(np.linalg.norm(right, axis=1), np.ones_like(w.real))
    assert_close(w_alone, w)
    assert_close(left_alone, left)
    assert_close(q @ t @ adjoint(q), a)
    assert_close(t_alone, t)
    assert not np.tril(t, -1 if np.iscomplexobj(a) else -2).any()
    for vectors, values in (pairs[:2], pairs[2:]):
        assert_close(vectors * values[:, None, :] @ adjoint(vectors), hermitian)


@pytest.mark.parametrize("dtype", DTYPES)
def test_solves_agree_with_xla(runner, draw, dtype):
    def function(a, b, dl, d, du):
        solve = linalg.triangular_solve
        return (
            linalg.cholesky(a, symmetrize_input=False),
            solve(a, b, left_side=True, lower=True),
            solve(a, b, left_side=True, transpose_a=True, unit_diagonal=True),
            solve(a, b.mT, lower=True, transpose_a=True, conjugate_a=True),
            linalg.tridiagonal_solve(dl, d, du, b),
            linalg.tridiagonal_solve(dl[1:], d[1:], du[1:], b[1:], perturb_singular=True),
        )

    a = draw(3, 5, 5, dtype=dtype)
    a = a @ adjoint(a) + np.eye(5, dtype=dtype)
    a[1, 3, 3] = -1  # Not positive definite.
    dl, d, du = draw(3, 3, 5, dtype=dtype)
    d[0, 0] = dl[0, 1] = 0  # Singular.
    agrees(runner, function, a, draw(3, 5, 2, dtype=dtype), dl, d, du)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_perturbed_solve_finds_the_null_vector(runner, dtype):
    ones = np.ones(3, dtype)
    arguments = -ones, np.array([1, 2, 1], dtype), -ones, ones[:, None]
    (x,) = runner.run(lower(partial(linalg.tridiagonal_solve, perturb_singular=True), *arguments), *arguments)
    assert abs(x[0, 0]) > 1 / np.finfo(dtype).eps
    assert_close(x[:, 0] / x[0, 0], ones)


def test_empty_matrices(runner, draw):
    def function(*matrices):
        square, no_batch = matrices[2:]
        spectra = [(linalg.eig(a), linalg.eigh(a), linalg.schur(a), linalg.cholesky(a)) for a in (square, no_batch)]
        return spectra, [(linalg.lu(a), linalg.qr(a), linalg.svd(a)) for a in matrices]

    agrees(runner, function, draw(2, 0, 3), draw(3, 0, dtype=np.complex64), draw(2, 0, 0), draw(0, 3, 3))


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_matrix_that_is_not_finite_fails_alone_and_quietly(runner, draw, dtype):
    def function(a):
        spectra = linalg.eig(a), linalg.eigh(a), linalg.schur(a), linalg.svd(a)
        return spectra, linalg.svd(a, algorithm=linalg.SvdAlgorithm.QR), factorisations(a), reductions(a)

    a = draw(4, 40, 40, dtype=dtype)
    a[1, 7, 2], a[2, 0, 0], a[3] = np.nan, np.inf, np.nan
    paths = runner.save(lower(function, a), [a])
    assert not runner.command("run", *paths, "-o", runner.folder / "out")
    for index in range(13):
        result = np.load(runner.folder / "out" / f"{index}.npy")
        assert np.isfinite(result[0]).all()
        assert np.isnan(result[1:]).all()


def test_equal_calls_are_shared_and_unused_ones_dropped(runner, draw):
    a = draw(4, 4)
    text = lower(lambda a: (linalg.svd(a, compute_uv=False), linalg.svd(a, compute_uv=False)), a)
    assert runner.stage("optimized", text, a).count("lapack_sgesdd_ffi") == 1
    unused = call("sgeqrf", "4x4xf32", "4x4xf32 4xf32", returned=False)
    runner.command("run", *runner.save(unused, [a]), CXLA_LAPACK="/nowhere")


def test_a_library_call_is_read_back_and_checked(runner, draw):
    a = draw(4, 3)
    legal = runner.stage("legal", GEQRF, a)
    assert_close(runner.run(legal, a)[0], np.linalg.qr(a, "raw")[0].T)
    assert "result 1 is f32[2], not f32[3]" in refusal(runner, legal.replace("<3xf32>", "<2xf32>"), a)


def test_the_library_can_be_named_or_missing(runner, draw):
    a = draw(4, 4)
    (scipys,) = Path(scipy.__file__).parents[1].glob("scipy.libs/libscipy_openblas*.so")
    agrees(runner, linalg.lu, a, ways=[([], {"CXLA_LAPACK": name}) for name in ("liblapack.so.3", str(scipys))])
    for name, reason in [("libnothing.so", "libnothing.so"), ("libm.so.6", "does not have it")]:
        message = refusal(runner, lower(linalg.lu, a), a, CXLA_LAPACK=name)
        assert all(part in message for part in ("sgetrf", reason, "install libopenblas0-pthread")), message
    spd = a @ a.T + np.eye(4, dtype=a.dtype)
    agrees(runner, linalg.cholesky, spd, ways=[([], {"CXLA_LAPACK": "libnothing.so"})])


def call(routine, operands, results, config="", returned=True):
    """A program of one call. Tensors are given as "4x4xf32 i32", and have no batch."""

    def types(tensors):
        return [f"tensor<{tensor}>" for tensor in tensors.split()]

    def layouts(tensors):
        ranks = [tensor.count("x") for tensor in tensors.split()]
        return ", ".join(f"dense<{list(range(rank)) or ''}> : tensor<{rank}xindex>" for rank in ranks)

    names = [f"%a{index}" for index in range(len(types(operands)))]
    value, result = ("%r#0", types(results)[0]) if returned else ("%a0", types(operands)[0])
    return f"""func.func @main({", ".join(map(": ".join, zip(names, types(operands), strict=True)))}) -> {result} {{
      %r:{len(types(results))} = stablehlo.custom_call @lapack_{routine}_ffi({", ".join(names)}) {{
        api_version = 4 : i32, backend_config = {{{config}}},
        operand_layouts = [{layouts(operands)}], result_layouts = [{layouts(results)}]
      }} : ({", ".join(types(operands))}) -> ({", ".join(types(results))})
      return {value} : {result}
    }}"""


GEQRF = call("sgeqrf", "4x3xf32", "4x3xf32 3xf32")
EIGH = "4x4xf32", "4x4xf32 4xf32 i32"
MALFORMED = {
    "'lapack_sgeqrs_ffi' is not supported": GEQRF.replace("geqrf", "geqrs"),
    "'lapack_sungqr_ffi' is not supported": call("sungqr", "4x3xf32 3xf32", "4x3xf32"),
    "operand 0 is f32[4,3], not f64[4,3]": GEQRF.replace("sgeqrf", "dgeqrf"),
    "operand 0 needs the layout [0,1]": GEQRF.replace("dense<[0, 1]>", "dense<[1, 0]>", 1),
    "result 0 needs the layout [0,1]": GEQRF.replace(
        "result_layouts = [dense<[0, 1]>", "result_layouts = [dense<[1, 0]>"
    ),
    "the number of operands is 0, not 1": call("sgeqrf", "", "4x3xf32 3xf32"),
    "the number of results is 1, not 2": call("sgeqrf", "4x3xf32", "4x3xf32"),
    "operand 0 is f32[4], but needs rank 2": call("sgeqrf", "4xf32", "4xf32 f32"),
    "result 1 is f32[2], not f32[3]": call("sgeqrf", "4x3xf32", "4x3xf32 2xf32"),
    "result 1 is i64[3], not i32[3]": call("sgetrf", "4x3xf32", "4x3xf32 3xi64 i32"),
    "operand 0 is f32[4,3], not f32[4,4]": call("spotrf", "4x3xf32", "4x3xf32 i32", "uplo = 76"),
    "needs a valid 'uplo'": call("ssyevd", *EIGH, "mode = 86 : ui8"),
    "needs a valid 'mode'": call("ssyevd", *EIGH, 'mode = "V", uplo = 76'),
    "'mode' is 88, which is the code of no letter": call("ssyevd", *EIGH, "mode = 88, uplo = 76"),
    "more reflectors than rows or columns": call("sorgqr", "4x3xf32 4xf32", "4x3xf32"),
    "more columns than rows": call("sorgqr", "3x4xf32 2xf32", "3x4xf32"),
    "do not fit": call("sormqr", "4x3xf32 3xf32 4x2xf32", "4x2xf32", "left = false, transpose = true"),
    "no range of rows": call("sgehrd", "4x4xf32", "4x4xf32 3xf32 i32", "low = 1, high = 5"),
    "40000 by 40000 is too large": call(
        "ssyevd", *(part.replace("4", "40000") for part in EIGH), "mode = 86, uplo = 76"
    ),
    "3000000000 by 1 is too large": call("sgetrf", "3000000000x1xf32", "3000000000x1xf32 1xi32 i32"),
}


@pytest.mark.parametrize("message", MALFORMED)
def test_a_malformed_call_is_refused(runner, message):
    assert message in refusal(runner, MALFORMED[message])

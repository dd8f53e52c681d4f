"""Weights that are narrow, constant, or the same throughout a loop."""

import json
import re

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

BF16 = jnp.bfloat16


def packings(runner, function, *arguments):
    """How many times one run packs weights."""
    trace = runner.folder / "trace.json"
    runner.command("run", *runner.save(function, arguments), "-o", runner.folder / "traced", CXLA_TRACE=str(trace))
    events = json.loads(trace.read_text())
    return sum(event["name"] == "pack" for event in events["traceEvents"])


@pytest.mark.parametrize("stored", [np.int8, np.float16, BF16])
def test_converted_weights_are_read_in_place(runner, draw, stored):
    def function(x, w):
        w = w.astype(np.float32)
        return x[:1] @ w, x[:3] @ w.T, x @ w, w @ x[0], w @ x.T

    arguments = draw(20, 300, whole=True), draw(300, 300, dtype=stored, whole=True)
    expected = function(*(argument.astype(np.float32) for argument in arguments))
    for got, want in zip(runner.run(function, *arguments), expected, strict=True):
        np.testing.assert_array_equal(got, want)
    assert "convert" not in runner.stage("plan", function, *arguments)


@pytest.mark.parametrize("computed", [np.float32, BF16])
@pytest.mark.parametrize("spec", ["mk,nk->mn", "bmk,bkn->bnm"])
def test_scaled_weights_are_rounded_as_the_ops_say(runner, draw, computed, spec):
    """Each row of x picks one weight, so the result is that weight after its one rounding."""
    weights = spec.split(",")[1].split("-")[0]
    sizes = {"b": 2, "k": 270, "n": 301}
    w = np.random.default_rng(0).integers(-128, 128, [sizes[letter] for letter in weights]).astype(np.int8)
    scales = draw(*[1 if letter == "k" else sizes[letter] for letter in weights], dtype=computed)
    xs = [np.eye(270, dtype=computed)[picks] for picks in ([269], [0, 100, 257], np.arange(0, 270, 13))]
    xs = [np.stack([x, x[::-1]]) if "b" in spec else x for x in xs]

    def function(xs, w, scales):
        return [jnp.einsum(spec, x, w.astype(computed) * scales, preferred_element_type=np.float32) for x in xs]

    rounded = (w.astype(np.float32) * scales.astype(np.float32)).astype(computed).astype(np.float64)
    for x, got in zip(xs, runner.run(function, xs, w, scales), strict=True):
        np.testing.assert_array_equal(got, np.einsum(spec, x.astype(np.float64), rounded))
    assert not re.search("kernel (multiply|convert)", runner.stage("plan", function, xs, w, scales))


def test_scales_along_the_depth_are_applied_first(runner, draw):
    arguments = draw(2, 40, whole=True), draw(40, 50, dtype=np.int8), draw(40, 1, whole=True)
    runner.agrees(lambda x, w, scales: x @ (w.astype(np.float32) * scales), *arguments)


@pytest.mark.parametrize("depth", [(256,), (257,), (1024,), (1025,), (3, 700), (20000,)], ids=str)
@pytest.mark.parametrize("types", ["int8 int8", "uint8 uint8", "uint8 int8", "bool int8"])
def test_a_dot_of_bytes_is_exact_at_the_ends_of_their_range(runner, types, depth):
    """Most elements are the furthest from 0, and some are odd, so a sum past 2^24 would round in f32."""
    rng = np.random.default_rng(0)
    ends = {"int8": [-128, -127], "uint8": [255, 254], "bool": [1, 0]}
    x, w = (rng.choice(ends[name], (9, *depth), p=[0.95, 0.05]).astype(name) for name in types.split())
    axes = [tuple(range(1, x.ndim))] * 2

    def function(x, w):
        return jnp.tensordot(x.astype(np.int32), w.astype(np.int32), axes)

    (got,) = runner.run(function, x, w)
    np.testing.assert_array_equal(got, np.tensordot(x.astype(np.int64), w.astype(np.int64), axes))
    assert ("f32" in runner.stage("plan", function, x, w)) == (types != "uint8 uint8" or depth != (20000,))


def convolve(x, w):
    return lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=("NHWC", "OIHW", "NHWC"))


def test_constant_weights_are_packed_while_compiling(runner, draw):
    w, kernel = draw(90, 90, whole=True), draw(70, 8, 3, 3, whole=True)

    def function(x, image):
        return x @ w @ w, x @ w.T, x[:, 1:] @ w[1:], w + 1, convolve(image, kernel)

    arguments = draw(7, 90, whole=True), draw(1, 9, 9, 8, whole=True)
    runner.agrees(function, *arguments)
    assert packings(runner, function, *arguments) == 0


def test_weights_are_packed_once_for_the_loops_that_leave_them_alone(runner, draw):
    def function(x, image, fixed, changing, kernel):
        def outer(_, state):
            def inner(_, x):
                return jnp.sign(jnp.sign(x @ fixed.T) @ fixed.T + x @ state[2].T)

            image = jnp.sign(convolve(state[1], kernel))
            return lax.fori_loop(0, 4, inner, state[0]), image, state[2][::-1] + 1

        return lax.fori_loop(0, 3, outer, (x, image, changing))

    shapes = (7, 90), (1, 9, 9, 40), (90, 90), (90, 90), (40, 40, 3, 3)
    arguments = [draw(*shape, whole=True) for shape in shapes]
    runner.agrees(function, *arguments)
    assert packings(runner, function, *arguments) == 1 + 3 + 1

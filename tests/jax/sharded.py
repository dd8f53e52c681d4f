"""Sharded programs on eight devices. Whole numbers make every sum exact, so any order of summation must agree."""

import itertools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P, lax
from jax.experimental import serialize_executable
from jax.sharding import Mesh, NamedSharding

RANDOM = np.random.default_rng(0)


def mesh_of(platform, shape=(2, 4), names=("x", "y")):
    return Mesh(np.reshape(jax.devices(platform)[: np.prod(shape)], shape), names)


def on(*spec):
    return NamedSharding(mesh_of("cxla"), P(*spec))


def whole(*shape):
    return RANDOM.integers(-4, 5, shape).astype(np.float32)


def assert_same(results, expected):
    for result, wanted in zip(jax.tree.leaves(results), jax.tree.leaves(expected), strict=True):
        for shard in result.addressable_shards:  # Copies too.
            assert shard.device.platform == "cxla"
            np.testing.assert_array_equal(shard.data, np.asarray(wanted)[shard.index])


def test_there_are_eight():
    assert [device.id for device in jax.devices()] == list(range(8))
    moved = jax.device_put(jax.device_put(np.arange(3), jax.devices()[2]) + 1, jax.devices()[7])
    assert moved.devices() == {jax.devices()[7]} and moved.tolist() == [1, 2, 3]


def collectives(x):
    ring = [(i, (i + 1) % 4) for i in range(3)]
    large = jnp.tile(x, (1, 131))[:, 1:]
    return (
        lax.psum(x, "x") + lax.pmax(x, ("x", "y")) + lax.axis_index("y"),
        lax.psum(large, "y"),
        lax.all_gather(x, "y", axis=1, tiled=True),
        lax.psum_scatter(x, "y", scatter_dimension=1, tiled=True),
        lax.all_to_all(x, "y", 1, 0, tiled=True),
        lax.ppermute(x, "y", ring),
        lax.fori_loop(0, 3, lambda _, v: v + lax.ppermute(v, "y", ring), x),
        jax.grad(lambda v: (lax.all_gather(v, "x") ** 2).sum())(x),
    )


def test_shard_map_agrees_with_xla():
    x, split = whole(8, 32), P("x", "y")
    ours, xlas = (
        jax.jit(jax.shard_map(collectives, mesh=mesh_of(name), in_specs=split, out_specs=split))(x)
        for name in ("cxla", "cpu")
    )
    assert_same(ours, xlas)


def test_pmap():
    x = whole(8, 3)
    assert_same(jax.pmap(lambda v: v - lax.psum(v, "i") * lax.axis_index("i"), "i")(x), x - x.sum(0) * np.c_[:8])


def test_some_axes_are_manual():
    def body(v):
        return lax.psum(lax.with_sharding_constraint(v, P(None, "y")) @ v.T, "x")

    x = whole(8, 8)
    with jax.set_mesh(mesh_of("cxla")):
        result = jax.jit(jax.shard_map(body, in_specs=P("x"), out_specs=P(), axis_names={"x"}))(x)
    assert_same(result, x[:4] @ x[:4].T + x[4:] @ x[4:].T)


@pytest.mark.parametrize("spec", [P("x", "y"), P(("x", "y"))])
def test_an_explicit_axis_stays_sharded_within_a_manual_one(spec):
    x = whole(8, 8)
    with jax.set_mesh(jax.make_mesh((2, 4), ("x", "y"))):
        mapped = jax.shard_map(lambda v: v + lax.psum(v, "x"), in_specs=P("x"), out_specs=P("x"), axis_names={"x"})
        result = jax.jit(mapped)(jax.device_put(x, spec))
    assert_same(result, x + np.tile(x[:4] + x[4:], (2, 1)))


def convolve(x, w):
    return lax.conv(x.reshape(8, 4, 2, 2), w.reshape(8, 4, 2, 2), (1, 1), "SAME")


def indices(x):
    return jnp.abs(x).astype(int)


RULES = [
    lambda a, b: (jnp.where(a > b, a, 1) * b[:1], lax.bitcast_convert_type(a, jnp.uint8), a + jnp.arange(16)),
    lambda a, b: (a @ b.T, a.T @ b, jnp.einsum("bi,bj->bij", a, b)),
    lambda a, b: (a.sum(0), a.max(1), (a * b).sum(), a.argmax(1), lax.reduce(a, 5.0, lax.add, (0,))),
    lambda a, b: (a.reshape(2, 4, 16), a.reshape(-1), b.reshape(16, 8), b.reshape(8, 1, 4, 4).transpose(2, 0, 3, 1)),
    lambda a, b: (a[2:6], a[:, ::2], jnp.concatenate([a, b], 1), jnp.pad(a, ((0, 0), (0, 4))), a[::-1], a[:0]),
    lambda a, b: (a.at[:, 3].set(b[:, 0]), lax.dynamic_slice(a, (3, indices(b)[0, 0]), (8, 4))),
    lambda a, b: (a[indices(b)], jnp.take_along_axis(a, indices(b), 1), a.at[indices(b)[:, 0]].add(b)),
    lambda a, b: jax.grad(lambda v: (v[indices(b)] * a[:, None]).sum() + jnp.take_along_axis(v, indices(b), 1).sum())(
        a
    ),
    lambda a, b: (
        jnp.sort(a, 1),
        lax.top_k(a, 4),
        jnp.cumsum(b, 0),
        lax.reduce_window(a, 0.0, lax.add, (1, 2), (1, 2), "VALID"),
    ),
    lambda a, b: jax.value_and_grad(lambda *v: (convolve(*v) ** 2).sum(), (0, 1))(a, b),
    lambda a, b: lax.scan(lambda c, row: (c + b * row, c.sum(1)), a, a),
    lambda a, b: lax.cond(a.sum() > 0, lambda: a + b, lambda: b.T.reshape(8, 16)),
    lambda a, b: lax.while_loop(lambda v: jnp.abs(v).max() < 50, lambda v: 2 * v + b, a),
]
SPECS = [(("x", "y"), (None, "y")), ((("y", "x"),), ("x",)), ((None, ("x", "y")), ("y", "x"))]


@pytest.mark.parametrize("function", RULES)
def test_any_sharding_gives_the_result_of_one_device(on_xla, function):
    a, b = whole(8, 16), whole(8, 16)
    expected = on_xla(jax.jit(function), a, b)
    for first, second in SPECS:
        assert_same(jax.jit(function, in_shardings=(on(*first), on(*second)))(a, b), expected)


def test_every_way_of_resharding():
    specs = [P(), P("x"), P(("x", "y")), P(("y", "x")), P("y", "x"), P(None, "y")]
    x = whole(8, 8)
    for source, target in itertools.permutations(specs, 2):
        result = jax.jit(lambda v: v + 1, in_shardings=on(*source), out_shardings=on(*target))(x)
        assert result.sharding == on(*target)
        assert_same(result, x + 1)


def test_results_keep_the_shardings_of_their_sources():
    a, b = jax.device_put(whole(8, 8), on("x")), jax.device_put(whole(8, 8), on(None, "y"))
    product, sums, flipped = jax.jit(lambda a, b: (a @ b, a.sum(0), (2 * b).T))(a, b)
    assert (product.sharding.spec, sums.sharding.spec, flipped.sharding.spec) == (P("x", "y"), P(), P("y"))


def test_terms_of_a_sum_stay_apart_until_they_are_needed():
    x = whole(4)
    with jax.set_mesh(jax.make_mesh((2,), ("x",))):
        terms = jax.jit(jax.shard_map(lambda v: v, in_specs=P("x"), out_specs=P(unreduced={"x"})))(
            jax.device_put(x, P("x"))
        )
        assert [shard.data.tolist() for shard in terms.addressable_shards] == x.reshape(2, 2).tolist()
        assert_same(jax.reshard(terms, P()), x[:2] + x[2:])


def test_a_program_with_no_results_and_a_constraint_that_does_not_divide():
    x = jax.device_put(whole(8), on("x"))
    assert jax.jit(lambda v: None, keep_unused=True)(x) is None
    assert_same(jax.jit(lambda v: lax.with_sharding_constraint(v[:6], on(("x", "y"))))(x), np.asarray(x)[:6])


def test_a_mesh_in_another_order():
    mesh = Mesh(np.array(jax.devices())[[5, 2, 7, 0]], "x")
    x = whole(8, 4)
    assert_same(jax.jit(lambda v: v.T @ v + v[:4])(jax.device_put(x, NamedSharding(mesh, P("x")))), x.T @ x + x[:4])


def test_callbacks_run_once_or_on_each_device():
    seen, x = [], np.arange(8, dtype=np.float32)

    def twice(v):
        seen.append(np.asarray(v).tolist())
        return 2 * np.asarray(v)

    def call(v):
        return jax.pure_callback(twice, v, v) + 1

    assert_same(jax.jit(call, in_shardings=on("y"))(x), 2 * x + 1)
    assert seen == [x.tolist()]
    split = P(("x", "y"))
    assert_same(jax.jit(jax.shard_map(call, mesh=mesh_of("cxla"), in_specs=split, out_specs=split))(x), 2 * x + 1)
    assert sorted(seen[1:]) == x[:, None].tolist()


def test_donation_and_saving():
    host = whole(8, 8)
    x = jax.device_put(host, on("x", "y"))
    compiled = jax.jit(lambda v: v @ v, donate_argnums=0, out_shardings=x.sharding).lower(x).compile()
    loaded = serialize_executable.deserialize_and_load(
        *pickle.loads(pickle.dumps(serialize_executable.serialize(compiled)))
    )
    assert_same(loaded(x), host @ host)
    assert x.is_deleted()


# A transformer

WIDTH, HEADS, LENGTH, WORDS = 128, 4, 64, 64
SHAPES = {"qkv": (3, WIDTH, HEADS, WIDTH // HEADS), "out": (HEADS, WIDTH // HEADS, WIDTH), "up": (WIDTH, 4 * WIDTH)}
SHAPES |= {"down": (4 * WIDTH, WIDTH)}
BY_FEATURES = {"qkv": P(None, None, "d"), "out": P("d"), "up": P(None, "d"), "down": P("d")}


def norm(x):
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


def loss(weights, tokens):
    table, layers = weights
    x, length = table[tokens], tokens.shape[1]
    for w in layers:
        q, k, v = jnp.einsum("btw,cwhd->cbhtd", norm(x), w["qkv"])
        scores = jnp.where(jnp.tri(length, dtype=bool), q @ k.swapaxes(2, 3) / 8, -1e9)
        x += jnp.einsum("bhtd,hdw->btw", jax.nn.softmax(scores) @ v, w["out"])
        x += jax.nn.gelu(norm(x) @ w["up"]) @ w["down"]
    return -jnp.take_along_axis(jax.nn.log_softmax(x @ table.T), jnp.roll(tokens, -1, 1)[..., None], 2).mean()


def step(weights, tokens):
    value, gradients = jax.value_and_grad(loss)(weights, tokens)
    return value, jax.tree.map(lambda w, g: w - g, weights, gradients)


def bytes_needed(compiled):
    memory = compiled.memory_analysis()
    return memory.argument_size_in_bytes + memory.output_size_in_bytes + memory.temp_size_in_bytes


@pytest.mark.parametrize(("by_features", "batch"), [(False, 64), (True, 2)])
def test_a_transformer_step_on_four_devices(on_xla, by_features, batch):
    def draw(shape):
        return RANDOM.normal(0, 0.1, shape).astype(np.float32)

    weights = draw((WORDS, WIDTH)), [{name: draw(shape) for name, shape in SHAPES.items()} for _ in range(2)]
    tokens = RANDOM.integers(0, WORDS, (batch, LENGTH), dtype=np.int32)
    specs = ((P(), [BY_FEATURES] * 2), P()) if by_features else (P(), P("d"))
    shardings = jax.tree.map(lambda spec: NamedSharding(mesh_of("cxla", (4,), "d"), spec), specs)
    compiled = jax.jit(step, in_shardings=shardings).lower(weights, tokens).compile()
    expected = jax.tree.leaves(on_xla(jax.jit(step), weights, tokens))
    for result, wanted in zip(jax.tree.leaves(compiled(weights, tokens)), expected, strict=True):
        np.testing.assert_allclose(result, wanted, atol=1e-4)
    share = bytes_needed(compiled) / bytes_needed(jax.jit(step).lower(weights, tokens).compile())
    print(f"each device holds {share:.0%}")
    assert share <= 0.4

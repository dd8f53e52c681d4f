"""What each process of a JAX job runs. Whole numbers make every sum exact."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import P, lax
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding

mesh = Mesh(np.reshape(jax.devices(), (2, 2)), ("x", "y"))
a, b = np.random.default_rng(0).integers(-4, 5, (2, 128, 128)).astype(np.float32)


def spread(array, *spec):
    return jax.make_array_from_callback(array.shape, NamedSharding(mesh, P(*spec)), lambda index: array[index])


def check(result, expected):
    assert len(result.addressable_shards) == 2
    for shard in result.addressable_shards:
        np.testing.assert_array_equal(shard.data, expected[shard.index])


check(jax.jit(jnp.matmul)(spread(a, "y", "x"), spread(b, "x")), a @ b)
check(jax.jit(jax.grad(lambda w, v: ((v @ w) ** 2).sum()))(spread(a), spread(b, ("x", "y"))), 2 * b.T @ (b @ a))
swap = jax.shard_map(lambda v: lax.ppermute(v, "x", [(0, 1), (1, 0)]), mesh=mesh, in_specs=P("x"), out_specs=P("x"))
check(jax.jit(swap)(spread(a, "x")), np.roll(a, 64, 0))

own = np.arange(2) + 10 * jax.process_index()
assert jax.pmap(lambda v: lax.psum(v, "i"), "i")(own).tolist() == [22, 22]
assert multihost_utils.process_allgather(own).tolist() == [[0, 1], [10, 11]]
assert (jnp.arange(3) + jax.process_index()).devices() == {jax.local_devices()[0]}
print(f"process {jax.process_index()} of {jax.process_count()} has {[device.id for device in jax.local_devices()]}")

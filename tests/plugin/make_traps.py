"""Saves programs that tempt a benchmark into a wrong figure or a false pass.

The tests run it with the oldest JAX, whose text every engine reads.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

HOME = Path(sys.argv[1])
random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape).astype("f4")


def save(name, function, *args, spoil=lambda results: results, **options):
    jitted = jax.jit(function, **options)
    folder = HOME / name
    folder.mkdir()
    (folder / f"{name}.mlir").write_text(jitted.lower(*args).as_text(debug_info=True))
    results = spoil([np.array(one) for one in jax.tree.leaves(jitted(*args))])
    for stem, arrays in (("arg", args), ("out", results)):
        for number, array in enumerate(arrays):
            np.save(folder / f"{stem}{number}.npy", array)


def scaled(factor):
    return lambda results: [
        np.where(results[0] > -1e8, factor * results[0], results[0]),
        *results[1:],
    ]


def masked(x):
    return jnp.where(jnp.tri(16, dtype=bool), x @ x.T, -1e9)


def converge(x):
    return jax.lax.while_loop(lambda y: abs(y).max() > 1e-30, lambda y: jnp.sin(y) * 0.99, x)


def train(weights, x):
    loss, slope = jax.value_and_grad(lambda w: jnp.tanh(x @ w).mean())(weights)
    return weights - 0.1 * slope, loss


save("masked", masked, normal(16, 4), spoil=scaled(np.float32(1.01)))
save(
    "mixed",
    lambda a, b: (a * 3, b + 1),
    normal(8),
    normal(2).astype(jnp.bfloat16),
    spoil=scaled(np.float32(1.01)),
)
save(
    "chaos",
    lambda x: jax.lax.fori_loop(0, 99, lambda _, y: 4 * y * (1 - y), x),
    abs(normal(64)) / 9,
    spoil=scaled(np.float32(0.5)),
)
save(
    "centred",
    lambda x: (x - x.mean(0)).mean(0),
    random.integers(0, 255, (4096, 3), "u1"),
    spoil=lambda results: [results[0] + np.float32(1e-7)],
)
save(
    "cancels",
    lambda x, big: jnp.where(x < 0, (x + big) - big, -1e9),
    normal(4096) * 4,
    np.float32(1e7),
)
save("converges", converge, normal(256))
save("converges_in_place", converge, normal(256), donate_argnums=0)
save(
    "trips",
    lambda x, n: jax.lax.fori_loop(0, n, lambda _, y: jnp.sin(y), x),
    normal(8),
    np.int32(500),
)
save(
    "branch",
    lambda go, x: jax.lax.cond(go, lambda: jnp.tanh(x @ x), lambda: x),
    np.True_,
    normal(8, 8),
)
save(
    "counted",
    lambda x: jax.lax.scan(lambda y, row: (jnp.sin(y + row), ()), x[0], x)[0],
    normal(50, 8),
)
save("lookup", lambda table, rows: table[rows], normal(5000, 4), np.arange(64, dtype="i4"))
save("train", train, normal(256, 256), normal(8, 256))
save("follows", lambda target, w: w - 0.1 * (w - target), normal(8), normal(8))
weights = normal(64, 64)
save(
    "frozen",
    lambda w, x: w - 1e-3 * (x.astype(jnp.bfloat16) @ x.T.astype(jnp.bfloat16)),
    weights,
    normal(64, 2),
    spoil=lambda _: [weights],
)
save(
    "fp8",
    lambda x: (x * 3).astype(jnp.float8_e4m3fn),
    normal(100),
    spoil=lambda results: [(results[0].view("u1") + (np.arange(100) == 7)).view(results[0].dtype)],
)

"""Writes the cases that are whole programs, or have the opcodes that generate.py leaves out."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from generate import write_case
from jax import lax

RNG = np.random.default_rng(2)
CASES = {}


def case(*args):
    return lambda function: CASES.setdefault(function.__name__, (function, args))[0]


def normal(*shape, scale=1.0, dtype=np.float32):
    return (scale * RNG.standard_normal(shape)).astype(dtype)


def whole(low, high, *shape, dtype=np.int32):
    return RNG.integers(low, high, shape, dtype)


EDGES = np.array([-np.inf, -2.5, -1, -0.5, -0.0, 0, 1e-6, 0.5, 1.5, 2.5, 80, np.inf, np.nan], "f4")


@case(np.concatenate([EDGES, normal(40, scale=3)]))
def t1_more_floats(x):
    rounded = jnp.floor(x), jnp.ceil(x), jnp.round(x), lax.round(x), jnp.sign(x), jnp.isfinite(x)
    return *rounded, jnp.sin(x), jnp.cos(x), lax.erf(x), jnp.expm1(x), jnp.log1p(x)


@case(normal(50, scale=3, dtype=np.float64))
def t1_more_doubles(x):
    return jnp.sin(x), jnp.cos(x), lax.erf(x), jnp.expm1(x), jnp.log1p(x * x), jnp.round(x)


@case(whole(-128, 128, 60, dtype="i1"), whole(0, 65536, 60, dtype="u2"), whole(-2, 20, 60))
def t1_narrow_integers(a, b, n):
    shifts = lax.shift_right_arithmetic, lax.shift_right_logical, lax.shift_left
    shifted = [shift(x, n.astype(x.dtype)) for x in (a, b) for shift in shifts]
    return *shifted, jnp.sign(a), a * a, b * b, a // 7, b % 9, a.astype("i2") - b.astype("i2")


@case(normal(6, 20, scale=2))
def t1_activations(x):
    nn = jax.nn
    return nn.silu(x), nn.softplus(x), nn.elu(x), nn.mish(x), nn.hard_swish(x), nn.log_sigmoid(x)


def attend(x, qkv, out):
    batch, length, width = x.shape
    x = x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)
    q, k, v = (part.reshape(batch, length, 2, -1) for part in jnp.split(x @ qkv, 3, -1))
    angle = jnp.arange(length)[:, None, None] * 0.1 ** (jnp.arange(width // 4) / 4)

    def rotate(t):
        a, b = t[..., ::2], t[..., 1::2]
        cos, sin = jnp.cos(angle), jnp.sin(angle)
        return jnp.stack([a * cos - b * sin, a * sin + b * cos], -1).reshape(t.shape)

    scores = jnp.einsum("bqhd,bkhd->bhqk", rotate(q), rotate(k)) / 3
    weights = jax.nn.softmax(jnp.where(jnp.tri(length, dtype=bool), scores, -jnp.inf))
    return x + jnp.einsum("bhqk,bkhd->bqhd", weights, v).reshape(x.shape) @ out


@case(normal(2, 9, 16), normal(16, 48, scale=0.25), normal(16, 16, scale=0.25))
def t2_causal_attention_gradient(x, qkv, out):
    return jax.value_and_grad(lambda *args: (attend(*args) ** 2).mean(), (0, 1, 2))(x, qkv, out)


@case(
    normal(12, 20, scale=0.3), normal(20), normal(20, 5, scale=0.3), normal(40, 12), whole(0, 5, 40)
)
def t2_classifier_step(w1, b1, w2, x, labels):
    def loss(w1, b1, w2):
        hidden = x @ w1 + b1
        logits = jax.nn.gelu((hidden - hidden.mean(0)) / (hidden.std(0) + 1e-3)) @ w2
        right = (jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, 5)).sum(-1)
        return -right.mean(), (logits.argmax(-1) == labels).sum()

    (value, hits), slopes = jax.value_and_grad(loss, (0, 1, 2), has_aux=True)(w1, b1, w2)
    return value, hits, [w - 0.1 * slope for w, slope in zip((w1, b1, w2), slopes)]


@case(normal(70, 3), normal(6, 3))
def t2_k_means_step(points, centres):
    nearest = ((points[:, None] - centres) ** 2).sum(-1).argmin(1)
    members = jax.nn.one_hot(nearest, 6)
    return nearest, members.T @ points / jnp.maximum(members.sum(0), 1)[:, None]


@case(normal(10, 12), whole(0, 2, 9, 9, dtype="u1"))
def t2_stencils(heat, cells):
    edged = jnp.pad(heat, 1, mode="reflect")
    around = edged[2:, 1:-1] + edged[:-2, 1:-1] + edged[1:-1, 2:] + edged[1:-1, :-2]
    count = sum(jnp.roll(cells, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)) - cells
    pooled = heat.reshape(5, 2, 4, 3).max((1, 3))
    return around - 4 * heat, (count == 3) | (count == 2) & (cells == 1), pooled


@case(whole(-100, 100, 7, 40, dtype="i1"), whole(-100, 100, 40, 9, dtype="i1"), normal(13, 4))
def t2_integer_dot_and_scan(a, b, x):
    product = lax.dot(a, b, preferred_element_type=jnp.int32)
    return product, (a > 0) @ (b > 90), lax.associative_scan(jnp.add, x), jnp.kron(x[:2], x[:3])


@case(np.array([7, 11], np.uint32), normal(8, 8, scale=0.3), normal(6, 8))
def t3_noisy_recurrence(key, weights, xs):
    def step(state, inputs):
        x, keep = inputs
        state = jnp.tanh(state @ weights + x) * keep
        return state, lax.cond(state.sum() > 0, jnp.max, jnp.min, state)

    keep = jax.random.bernoulli(key, 0.8, xs.shape)
    return lax.scan(step, jax.random.normal(key, (8,)), (xs, keep))


@case(normal(2, 9, 11), whole(-9, 9, 100, 70))
def t2_windows(x, n):
    pooled = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 2), (1, 2, 2), "SAME")
    spread = lax.reduce_window(x, 0.0, lax.add, (1, 2, 3), (1, 1, 2), "VALID", (1, 2, 1), (1, 1, 2))
    return pooled, spread, x.cumsum(1), n.sum(), n.max(0)


def main():
    jax.config.update("jax_platforms", "cpu")
    root = Path(__file__).with_name("cases")
    for name, (function, args) in CASES.items():
        write_case(root / name, function, args, optimised=False)
    for name in ("stencils", "windows"):
        write_case(root / f"opt_{name}", *CASES[f"t2_{name}"], optimised=True)


if __name__ == "__main__":
    main()

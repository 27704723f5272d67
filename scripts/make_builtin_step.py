#!/usr/bin/env python3
"""Writes the training step of `check --program builtin` to standard output.

Run it with the oldest supported JAX, since every later XLA reads that one's text, and save the
output as scenarios/check/replay/builtin_step.mlir. The sizes become names such as $width, which
xla-dev fills in for each kind of device. So no constant or reshape may depend on a size.
"""

import re
from typing import Any

import jax
import jax.numpy as jnp

SIZES = {"batch": 101, "length": 103, "width": 107, "heads": 109, "depth": 113, "hidden": 127}
WEIGHTS = {
    "query": "width heads depth",
    "key": "width heads depth",
    "value": "width heads depth",
    "merge": "heads depth width",
    "expand": "width hidden",
    "shrink": "hidden width",
}


def product(spec: str, left: Any, right: Any) -> Any:
    left, right = left.astype(jnp.bfloat16), right.astype(jnp.bfloat16)
    return jnp.einsum(spec, left, right).astype(jnp.float32)


def unit(x: Any) -> Any:
    """Keeps every value finite, on weights that are drawn from a standard normal."""
    return x * jax.lax.rsqrt((x * x).sum(-1, keepdims=True) + 1e-6)


def loss_of(weights: dict[str, Any], x: Any, target: Any) -> Any:
    x = unit(x)
    query, key, value = (product("btw,whd->bthd", x, weights[k]) for k in ("query", "key", "value"))
    attention = jax.nn.softmax(product("bthd,bshd->bhts", query, key) / 8)
    mixed = product("bhts,bshd->bthd", attention, value)
    x = unit(x + unit(product("bthd,hdw->btw", mixed, weights["merge"])))
    hidden = jax.nn.gelu(product("btw,wf->btf", x, weights["expand"]))
    x = unit(x + unit(jnp.einsum("btf,fw->btw", hidden, weights["shrink"])))
    return ((x - unit(target)) ** 2).sum()


def builtin_step(weights: dict[str, Any], x: Any, target: Any) -> Any:
    loss, gradients = jax.value_and_grad(loss_of)(weights, x, target)
    return jax.tree.map(lambda w, g: w - 0.01 * jnp.tanh(g), weights, gradients), loss


def array(sizes: str) -> Any:
    return jax.ShapeDtypeStruct(tuple(SIZES[name] for name in sizes.split()), jnp.float32)


if __name__ == "__main__":
    tokens = array("batch length width")
    weights = {name: array(sizes) for name, sizes in WEIGHTS.items()}
    text = jax.jit(builtin_step, donate_argnums=0).lower(weights, tokens, tokens).as_text()
    for name, size in SIZES.items():
        text = re.sub(rf"(?<=[<x]){size}(?=x)", f"${name}", text)
    print("// Made by scripts/make_builtin_step.py.\n" + text, end="")

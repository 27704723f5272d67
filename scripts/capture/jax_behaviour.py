#!/usr/bin/env python3
"""Saves what XLA does on a device, by way of JAX: jax_behaviour.py PLATFORM FOLDER PART...

The parts are programs, launches, refusals, profiles and rates. Each writes FOLDER/PART.json as
soon as it ends, and one that fails does not stop the others.
"""

from __future__ import annotations

import importlib
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any, Callable

# The GPU may be shared, so JAX takes only the memory that it needs, and none that is managed.
os.environ |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_UNIFIED_MEMORY": "0"}
jax, jnp, numpy = map(importlib.import_module, ("jax", "jax.numpy", "numpy"))


def on_cpu() -> bool:
    """The CPU serves only to test this script, so everything is small there."""
    return bool(jax.default_backend() == "cpu")


def normal(*shape: int, dtype: str = "float32") -> Any:
    values = numpy.random.default_rng(0).standard_normal(shape, dtype="float32")
    return jax.device_put(values.astype(jnp.dtype(dtype))).block_until_ready()


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, dict[str, float]]:
    start = time.perf_counter()
    result = call(*arguments)
    returned = time.perf_counter() - start
    jax.block_until_ready(result)
    return result, {"returned_s": returned, "finished_s": time.perf_counter() - start}


def loop(x: Any, passes: Any) -> Any:
    return jax.lax.fori_loop(0, passes, lambda _, y: jnp.sin(y) + 1, x)


def many_kernels(x: Any) -> Any:
    for _ in range(8):
        x = jax.lax.optimization_barrier(jnp.sin(x) + 1)
    return x


def programs(folder: Path) -> dict[str, Any]:
    def attention(x: Any) -> Any:
        return jax.nn.dot_product_attention(x, x, x, implementation=None if on_cpu() else "cudnn")

    def step(weights: Any, x: Any) -> Any:
        return weights - 1e-3 * jax.grad(lambda w: jnp.mean(jnp.tanh(x @ w) ** 2))(weights)

    side = 32 if on_cpu() else 2048
    matrix = normal(side, side)
    cases = {
        "product": (jax.jit(jnp.matmul), matrix, matrix),
        "convolution": (
            jax.jit(lambda x, kernel: jax.lax.conv(x, kernel, (1, 1), "SAME")),
            normal(side // 32, 32, 32, 32),
            normal(32, 32, 3, 3),
        ),
        "donated_step": (jax.jit(step, donate_argnums=0), normal(side, side), matrix),
        "attention": (jax.jit(attention), normal(2, side, 4, 64, dtype="bfloat16")),
    }

    def describe(name: str, function: Any, first: Any, *rest: Any) -> dict[str, Any]:
        lowered = function.lower(first, *rest)
        compiled = lowered.compile()
        (folder / f"{name}.mlir").write_text(lowered.as_text())
        (folder / f"{name}.optimised.hlo").write_text(compiled.as_text())
        times = []
        for _ in range(20):
            result, one = timed(compiled, first, *rest)
            first = result if first.is_deleted() else first
            times.append(one["finished_s"])
        memory = compiled.memory_analysis()
        return {
            "cost": compiled.cost_analysis(),
            "memory": {key: getattr(memory, key) for key in dir(memory) if key.endswith("bytes")},
            "median_s": statistics.median(times[5:]),
        }

    return {name: outcome_of(describe, name, *case) for name, case in cases.items()}


def launches(_: Path) -> dict[str, Any]:
    """A launch that blocks returns only just before it finishes."""
    data = numpy.ones(1 << (16 if on_cpu() else 26), "float32")
    x, looping, add = jax.device_put(data), jax.jit(loop), jax.jit(lambda y: y + 1)
    fixed = jax.jit(loop, static_argnums=1)
    jax.block_until_ready([looping(x, 1), fixed(x, 100), add(x)])
    return {
        "ready_input": timed(add, x)[1],
        "loop_of_unknown_length": timed(looping, x, 100)[1],
        "loop_of_known_length": timed(fixed, x, 100)[1],
        "input_being_computed": timed(add, fixed(x, 100))[1],
        "input_being_uploaded": timed(add, jax.device_put(data))[1],
    }


def outcome_of(attempt: Callable[..., Any], *arguments: Any) -> Any:
    """XLA's messages begin with their code."""
    try:
        return attempt(*arguments)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def refusals(_: Path) -> dict[str, Any]:
    x, deleted = normal(8), normal(8)
    deleted.delete()
    lowered = jax.jit(lambda y: y + 1).lower(x)
    # The executable itself is called, since JAX would refuse these before XLA could.
    execute = lowered.compile().runtime_executable().execute_sharded
    attempts: dict[str, Callable[[], Any]] = {
        "wrong_shape": lambda: execute([normal(9)]).disassemble_into_single_device_arrays(),
        "extra_argument": lambda: execute([x, x]).disassemble_into_single_device_arrays(),
        "deleted_argument": lambda: execute([deleted]).disassemble_into_single_device_arrays(),
        "unknown_option": lambda: lowered.compile({"xla_no_such_option": True}),
        "unknown_custom_call": lambda: jax.ffi.ffi_call("no_such_target", jax.typeof(x))(x),
    }

    def run(attempt: Callable[[], Any]) -> str:
        jax.block_until_ready(attempt())
        return "accepted"

    return {name: outcome_of(run, attempt) for name, attempt in attempts.items()}


def profiles(folder: Path) -> dict[str, Any]:
    data = numpy.ones(1 << 18, "float32")
    x = jax.device_put(data)
    lowered = jax.jit(many_kernels).lower(x)
    cases = {
        "graphs_on": (lowered.compile(), x),
        "graphs_off": (lowered.compile({"xla_gpu_enable_command_buffer": ""}), x),
        "loop": (jax.jit(loop), x, 10),
        "copy": (lambda: numpy.asarray(jax.device_put(data)),),
    }
    times = {}
    for name, case in cases.items():
        timed(*case)
        with tempfile.TemporaryDirectory() as scratch:
            with jax.profiler.trace(scratch):
                times[name] = [timed(*case)[1] for _ in range(3)]
            shutil.move(next(Path(scratch).rglob("*.xplane.pb")), folder / f"{name}.xplane.pb")
    return times


def rates(_: Path) -> dict[str, Any]:
    """Random floats draw more power than small integers. The times match the log of power."""
    side, seconds = (64, 0.01) if on_cpu() else (8192, 1.5)
    floats = normal(side, side)
    multiply = jax.jit(lambda a, b: jnp.einsum("ik,jk->ij", a, b, preferred_element_type="float32"))

    def measure(x: Any) -> dict[str, float]:
        timed(multiply, x, x)
        began, start, products = time.time(), time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds:
            for _ in range(16):
                result = multiply(x, x)
            result.block_until_ready()
            products += 16
        rate = 2 * side**3 * products / elapsed
        return {"from": began, "to": began + elapsed, "flops_per_second": rate}

    return {
        f"{name} {kind}": outcome_of(measure, values.astype(dtype))
        for name, dtype in {"bf16": "bfloat16", "tf32": "float32", "fp8": "float8_e4m3fn"}.items()
        for kind, values in {"integers": jnp.sign(floats), "floats": floats}.items()
    }


def main(arguments: list[str]) -> int:
    parts = {part.__name__: part for part in (programs, launches, refusals, profiles, rates)}
    if len(arguments) < 3 or not parts.keys() >= set(arguments[2:]):
        sys.exit(__doc__)
    jax.config.update("jax_platforms", arguments[0])
    folder, status = Path(arguments[1]), 0
    folder.mkdir(exist_ok=True)
    for name in arguments[2:]:
        try:
            (folder / f"{name}.json").write_text(json.dumps(parts[name](folder), indent=1))
        except Exception:
            traceback.print_exc()
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

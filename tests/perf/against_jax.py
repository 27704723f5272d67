#!/usr/bin/env python3
"""Sets xla-dev's figures on the CPU plug-in beside JAX's own, in one run.

`pairs` times five pairs of programs in both, and exits with 1 if a ratio is off by over 1.5 times.
`advice` tries each piece of docs/tuning.md in JAX. Arguments choose among the two.
"""

from __future__ import annotations

import importlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import Any, Callable

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 3
Work = Callable[[], Any]


def restart_with_jax() -> None:
    common = shlex.quote(str(ROOT / "scripts/common.sh"))
    script = f"source {common}; build release xla-dev; install_jax"
    subprocess.run(["bash", "-ec", script], check=True)
    python = ROOT / "build/jax/bin/python"
    os.execve(
        python, [str(python), *sys.argv], {**os.environ, "JAX_PLATFORMS": "cpu", "HAS_JAX": "1"}
    )


if "HAS_JAX" not in os.environ:
    restart_with_jax()
jax = importlib.import_module("jax")
np = importlib.import_module("numpy")
random = np.random.default_rng(0)


def normal(*shape: int) -> Any:
    return random.standard_normal(shape, "f4")


def time_ratio(numerator: Work, denominator: Work) -> float:
    """Of the median times. The two take turns, so that other load meets both."""
    times: dict[Work, list[float]] = {numerator: [], denominator: []}
    for work in [numerator, denominator] * 20:
        for run in range(8):
            start = time.perf_counter()
            jax.block_until_ready(work())
            if run >= 3:
                times[work].append(time.perf_counter() - start)
    return statistics.median(times[numerator]) / statistics.median(times[denominator])


def define_pairs() -> dict[str, tuple[Any, Any, list[Any]]]:
    def gradient(wrap: Any) -> Any:
        def loss(weights: Any, x: Any) -> Any:
            for weight in weights:
                x = wrap(lambda w, h: h + jax.numpy.tanh(h @ w))(weight, x)
            return (x * x).mean()

        return jax.grad(loss)

    def small(*shape: int) -> Any:
        return random.integers(0, 8, shape, "i1")

    return {
        "x**2.0 over x**2": (lambda x: x**2, lambda x: x**2.0, [normal(4096, 1024)]),
        "an int8 product over f32": (
            lambda x, w: x.astype("f4") @ w.astype("f4"),
            lambda x, w: jax.lax.dot(x, w, preferred_element_type="i4"),
            [small(512, 512), small(512, 512)],
        ),
        "exact gelu over tanh": (
            jax.nn.gelu,
            lambda x: jax.nn.gelu(x, approximate=False),
            [normal(2048, 1024)],
        ),
        "checkpointed over plain": (
            gradient(lambda layer: layer),
            gradient(jax.checkpoint),
            [normal(4, 256, 256), normal(256, 256)],
        ),
        "one-hot lookup over gather": (
            lambda table, ids: table[ids],
            lambda table, ids: jax.nn.one_hot(ids, len(table)) @ table,
            [normal(128, 256), small(16384).astype("i4")],
        ),
    }


def time_pair(a: Any, b: Any, inputs: list[Any], folder: Path) -> tuple[float, float]:
    """The time of b over a's, by xla-dev and by JAX."""
    a, b, inputs = jax.jit(a), jax.jit(b), jax.device_put(inputs)
    command = [str(ROOT / "build/xla-dev"), "bench", "hlo", "--plugin=cpu", "--out=-"]
    for name, function in (("a", a), ("b", b)):
        (folder / f"{name}.mlir").write_text(function.lower(*inputs).as_text())
        command.append(f"--program={folder / name}.mlir")
    ours, theirs = [], []
    for _ in range(ROUNDS):
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        ours.append(1 / report["summaries"][1]["ratio"])
        theirs.append(time_ratio(lambda: b(*inputs), lambda: a(*inputs)))
    return statistics.median(ours), statistics.median(theirs)


def pairs() -> bool:
    close = True
    for name, pair in define_pairs().items():
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = time_pair(*pair, Path(folder))
        apart = max(ours / theirs, theirs / ours)
        close &= apart <= 1.5
        print(f"{name:32}xla-dev {ours:5.2f}  JAX {theirs:5.2f}  apart {apart:.2f}", flush=True)
    return close


def placed(values: Any, offset: int) -> Any:
    """A copy that begins `offset` bytes past a multiple of 64."""
    raw = np.empty(values.nbytes + 128, "u1")
    start = -raw.ctypes.data % 64 + offset
    array = raw[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


def training(in_flight: int) -> Work:
    step = jax.jit(lambda w, x: jax.numpy.tanh(x @ w).sum())
    weights, batch = jax.device_put(normal(512, 512)), placed(normal(256, 512), 16)

    def loop() -> None:
        losses: deque[Any] = deque()
        for _ in range(12):
            loaded = time.perf_counter() + 1e-3
            while time.perf_counter() < loaded:
                pass
            losses.append(step(weights, jax.device_put(batch)))
            if len(losses) == in_flight:
                float(losses.popleft())
        jax.block_until_ready(list(losses))

    return loop


def stepping(state: Any, waits: bool = False, donates: bool = True) -> Work:
    step = jax.jit(lambda s: jax.tree.map(lambda x: x + 1, s), donate_argnums=[0] * donates)
    held = [jax.tree.map(jax.numpy.array, state)]

    def loop() -> Any:
        for _ in range(10):
            held[0] = step(held[0])
            if waits:
                jax.block_until_ready(held[0])
        return held[0]

    return loop


def advice() -> bool:
    put = jax.device_put
    aligned, unaligned = placed(normal(512, 512), 0), placed(normal(512, 512), 16)
    leaves = list(unaligned.reshape(64, -1))
    product = jax.jit(lambda x: jax.nn.gelu(x, approximate=False)).lower(aligned)
    narrow, wide = (product.compile({"xla_cpu_prefer_vector_width": n}) for n in (128, 512))
    on_device = put(aligned)
    trials: dict[str, tuple[Work, Work]] = {
        "1 MiB aligned to 16 bytes, over 64": (lambda: put(unaligned), lambda: put(aligned)),
        "1 MiB as 64 arrays, over one": (lambda: put(leaves), lambda: put(unaligned)),
        "made contiguous first, over left as it is": (
            lambda: put(np.ascontiguousarray(unaligned.T)),
            lambda: put(unaligned.T),
        ),
        "one step in flight, over two": (training(1), training(2)),
        "a step of 64 small arrays, over one stack": (
            stepping(list(normal(64, 4))),
            stepping(normal(64, 4)),
        ),
        "waiting for each small step, over once": (
            stepping(normal(4096), waits=True),
            stepping(normal(4096)),
        ),
        "64 MiB of state not donated, over donated": (
            stepping(normal(4096, 4096), donates=False),
            stepping(normal(4096, 4096)),
        ),
        "gelu with vectors of 128 bits, over 512": (
            lambda: narrow(on_device),
            lambda: wide(on_device),
        ),
    }
    for name, (against, following) in trials.items():
        print(f"{name:48}{time_ratio(against, following):.2f}", flush=True)
    return True


def main() -> int:
    parts = {"pairs": pairs, "advice": advice}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    results = [parts[name]() for name in sys.argv[1:] or parts]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

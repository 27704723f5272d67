#!/usr/bin/env python3
"""Sets xla-dev beside scripts in the newest JAX, in one run. A missed target exits with 1.

`times` sets the time that `bench` gives for a program over that of a plain loop.
`advice` sets each ratio that `bench --python` states over the same in a script.
`costs` sets how long an answer takes, and its memory, beside what is allowed.
Arguments choose among the three.
"""

from __future__ import annotations

import functools
import importlib
import json
import multiprocessing
import os
import resource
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
ROUNDS = 5
Work = Callable[[], Any]


def restart_with_jax() -> None:
    common = shlex.quote(str(ROOT / "scripts/common.sh"))
    script = f"source {common}; build release xla-dev; install_jax"
    subprocess.run(["bash", "-ec", script], check=True)
    python = ROOT / "build/jax-newest/bin/python"
    os.execve(python, [str(python), *sys.argv], {**os.environ, "HAS_JAX": "1"})


if "HAS_JAX" not in os.environ:
    restart_with_jax()
jax = importlib.import_module("jax")
np = importlib.import_module("numpy")
random = np.random.default_rng(0)


def normal(*shape: int) -> Any:
    return random.standard_normal(shape, "f4")


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """What a process has allocated before changes the cost of its next arrays."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def bench(*arguments: Any) -> Any:
    command = [f"{ROOT}/build/xla-dev", "bench", "--python", sys.executable, "--out=-", *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def mean_time(work: Work, seconds: float = 0.3) -> float:
    for _ in range(3):
        jax.block_until_ready(work())
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        jax.block_until_ready(work())
        count += 1
    return (time.perf_counter() - start) / count


def gradient(weights: Any, x: Any) -> Any:
    def loss(weights: Any) -> Any:
        return functools.reduce(lambda h, w: h + jax.numpy.tanh(h @ w / 16), weights, x).mean()

    return jax.grad(loss)(weights)


def powers(count: int) -> Any:
    return lambda x: jax.lax.fori_loop(0, count, lambda _, y: jax.numpy.tanh(y @ x), x)


# Each with the shapes of its inputs.
PROGRAMS: dict[str, tuple[Any, list[tuple[int, ...]]]] = {
    "a small product": (lambda x, w: x @ w, [(256, 256), (256, 256)]),
    "exact gelu": (lambda x: jax.nn.gelu(x, approximate=False), [(2048, 1024)]),
    "a softmax": (jax.nn.softmax, [(512, 1024)]),
    "a gradient": (gradient, [(4, 256, 256), (256, 256)]),
    "an FFT": (lambda x: abs(jax.numpy.fft.rfft2(x)), [(512, 512)]),
    "LAPACK": (lambda x: jax.numpy.linalg.qr(x), [(256, 256)]),
    "a step of 0.1 s": (powers(24), [(1024, 1024)]),
    "a step of 3 s": (powers(700), [(1024, 1024)]),
    "1 GB in and out": (lambda x: 2 * x, [(250_000_000,)]),
    "100 MB in and out": (lambda x: 2 * x, [(25_000_000,)]),
}


def loop(name: str, path: Path) -> tuple[float, float, float]:
    """Saves a program, and gives the seconds of a step and of compiling, and the peak memory."""
    function, shapes = PROGRAMS[name]
    step, inputs = jax.jit(function), [jax.device_put(normal(*shape)) for shape in shapes]
    lowered = step.lower(*inputs)
    path.write_text(lowered.as_text())
    start = time.perf_counter()
    lowered.compile()
    compiling = time.perf_counter() - start
    seconds = mean_time(lambda: step(*inputs), 1)
    return seconds, compiling, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def judge(name: str, ours: float, theirs: float, lowest: float, highest: float) -> bool:
    met = lowest <= ours / theirs <= highest
    print(
        f"{name:48}{ours:10.4g} {theirs:10.4g} {ours / theirs:6.2f} {'' if met else 'MISSED'}",
        flush=True,
    )
    return met


def times(path: Path) -> list[bool]:
    print(f"{'Milliseconds':48}   xla-dev     a loop")
    met = []
    for name in list(PROGRAMS)[:7]:
        ours, theirs = [], []
        for _ in range(ROUNDS):
            theirs.append(1e3 * in_new_process(loop, name, path)[0])
            ours.append(bench("hlo", "--quick", "--program", path)["summaries"][0]["time_ns"] / 1e6)
        met.append(judge(name, statistics.median(ours), statistics.median(theirs), 0.9, 1.1))
    return met


def cost_of(*arguments: Any) -> tuple[float, float]:
    start = time.perf_counter()
    bench(*arguments)
    return time.perf_counter() - start, resource.getrusage(
        resource.RUSAGE_CHILDREN
    ).ru_maxrss / 1024


def costs(path: Path) -> list[bool]:
    print(f"{'Seconds, or MiB':48}   xla-dev    allowed")
    met = []
    for name in ("a gradient", "a step of 0.1 s", "a step of 3 s", "1 GB in and out"):
        step, compiling, memory = in_new_process(loop, name, path)
        seconds, _ = in_new_process(cost_of, "--program", path, "--quick")
        met.append(judge(f"{name}, --quick", seconds, 5 + 3 * compiling + 20 * step, 0, 1))
        seconds, peak = in_new_process(cost_of, "--program", path)
        met.append(judge(f"{name}, by default", seconds, 15 + 6 * compiling + 60 * step, 0, 1))
        met.append(judge(f"{name}, memory", peak, 2 * memory + 300, 0, 1))
    *_, memory = in_new_process(loop, "100 MB in and out", path)
    sweep = "--set=xla_cpu_parallel_codegen_split_count=" + ",".join(map(str, range(1, 65)))
    _, peak = in_new_process(cost_of, "hlo", "--program", path, "--repetitions=1", sweep)
    return [*met, judge("64 settings of 100 MB, memory", peak, 2 * memory + 300, 0, 1)]


def placed(values: Any, offset: int) -> Any:
    """A copy that begins `offset` bytes past a multiple of 64."""
    raw = np.empty(values.nbytes + 128, "u1")
    start = -raw.ctypes.data % 64 + offset
    array = raw[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


def counting(arrays: int, waits: bool) -> Work:
    step = jax.jit(lambda state: [one + 1 for one in state], donate_argnums=0)
    held = [[jax.numpy.zeros(4, "u4") for _ in range(arrays)]]

    def steps() -> Any:
        for _ in range(100):
            held[0] = step(held[0])
            if waits:
                jax.block_until_ready(held[0])
        return held[0]

    return steps


def train(weights: Any, x: Any) -> Any:
    return weights - gradient(weights, x), x.mean()


def training(in_flight: int) -> Work:
    step = jax.jit(train, donate_argnums=0)
    held, batch = [jax.numpy.array(normal(4, 256, 256))], placed(normal(256, 256), 16)

    def steps() -> None:
        losses: deque[Any] = deque()
        for _ in range(40):
            loaded = time.perf_counter() + 4e-3
            while time.perf_counter() < loaded:
                pass
            held[0], loss = step(held[0], jax.device_put(batch))
            losses.append(loss)
            if len(losses) == in_flight:
                float(losses.popleft())
        jax.block_until_ready(list(losses))

    return steps


def ratios_in_a_script() -> dict[str, float]:
    """By some words of the finding that states each."""
    put = jax.device_put
    aligned, unaligned = placed(normal(512, 512), 0), placed(normal(512, 512), 16)
    leaves = list(unaligned.reshape(64, -1))
    add, four = jax.jit(lambda a, b: a + b), put(normal(4))
    fresh = iter([put(normal(length)) for length in range(5, 500)])
    trials: dict[str, tuple[Work, Work]] = {
        "aligned to only 16": (lambda: put(unaligned), lambda: put(aligned)),
        "1 MiB as 64 arrays": (lambda: put(leaves), lambda: put(unaligned)),
        "first made contiguous": (
            lambda: put(np.ascontiguousarray(unaligned.T)),
            lambda: put(unaligned.T),
        ),
        "on 4 numbers that is waited": (counting(1, waits=True), counting(1, waits=False)),
        "A step with 64 arrays": (counting(64, waits=True), counting(1, waits=True)),
        "outside jit": (lambda: four + four, lambda: add(four, four)),
        "on a new shape": (lambda: add(*[next(fresh)] * 2), lambda: add(four, four)),
        "2 steps in flight": (training(1), training(2)),
    }
    return {name: mean_time(slow) / mean_time(fast) for name, (slow, fast) in trials.items()}


def advice(path: Path) -> list[bool]:
    print(f"{'Ratios':48}   xla-dev   a script")
    path.write_text(
        jax.jit(train, donate_argnums=0).lower(normal(4, 256, 256), normal(256, 256)).as_text()
    )
    findings, scripts = [], []
    for _ in range(ROUNDS):
        scripts.append(in_new_process(ratios_in_a_script))
        findings += bench("transfer", "dispatch", "launch", "--quick", "--set=direction=h2d")[
            "findings"
        ]
        findings += bench("streams", "--quick", "--program", path, "--set=loader=4ms")["findings"]
    met = []
    for name in scripts[0]:
        ours = statistics.median(one["ratio"] for one in findings if name in one["text"])
        met.append(judge(name, ours, statistics.median(one[name] for one in scripts), 0.8, 1.25))
    return met


def main() -> int:
    parts = {"times": times, "advice": advice, "costs": costs}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        met = [all(parts[name](Path(folder, "step.mlir"))) for name in sys.argv[1:] or parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

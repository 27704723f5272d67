#!/usr/bin/env python3
"""Times six programs through xla-dev and through JAX, in turns, and prints the ratios.

On the host it installs JAX if that is missing. On CUDA it exits with 77 unless JAX can use the GPU.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable

SCRIPTS = Path(__file__).resolve().parent
JAX = "jax==0.10.2"
SKIPPED = 77
ROWS = (4096, 1024)


@dataclass
class Program:
    name: str
    function: Callable[..., Any]
    shapes: list[tuple[int, ...]]
    # Otherwise JAX would mostly be timed on the page faults of a fresh result.
    donates_last: bool = False
    # Seconds in each round, for xla-dev and for JAX.
    runs: list[tuple[float, float]] = field(default_factory=list)
    compiles: list[tuple[float, float]] = field(default_factory=list)


def define_programs(jax: Any) -> list[Program]:
    jnp = jax.numpy

    def chain(x: Any, y: Any) -> Any:
        gate, decay = jnp.tanh(x * y + 0.5), jnp.exp(-abs(x - y))
        return jnp.maximum(gate * decay + x, y) / (decay + 1)

    def layer_norm(x: Any, gain: Any, bias: Any) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        variance = (centred * centred).mean(-1, keepdims=True)
        return centred * jax.lax.rsqrt(variance + 1e-5) * gain + bias

    def mlp(x: Any, w1: Any, b1: Any, w2: Any, b2: Any) -> Any:
        return jax.nn.relu(x @ w1 + b1) @ w2 + b2

    layer = [(1024, 1024), (1024,)]
    return [
        Program("tiny_add", lambda x, y: x + y, [(4,), (4,)]),
        Program("axpy", lambda a, x, y: a * x + y, [(), (2**24,), (2**24,)], donates_last=True),
        Program("chain", chain, [(2**22,), (2**22,)]),
        Program("softmax", lambda x: jax.nn.softmax(x), [ROWS]),
        Program("layer_norm", layer_norm, [ROWS, (1024,), (1024,)]),
        Program("mlp", mlp, [(256, 1024), *layer, *layer]),
    ]


def time_jax(jax: Any, program: Program, path: Path) -> tuple[float, float]:
    """Gives the median run and the compile time, and saves the module at `path`."""
    random = importlib.import_module("numpy").random.default_rng(0)
    args = [jax.numpy.array(random.standard_normal(shape, "f4")) for shape in program.shapes]
    jitted = jax.jit(program.function, donate_argnums=[len(args) - 1] * program.donates_last)
    jax.clear_caches()
    lowered = jitted.lower(*args)
    path.write_text(lowered.as_text("hlo"))
    start = time.perf_counter()
    lowered.compile()
    compile_time = time.perf_counter() - start

    times: list[float] = []
    deadline = time.perf_counter() + 0.3
    while len(times) < 15 or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = jitted(*args).block_until_ready()
        times.append(time.perf_counter() - start)
        if program.donates_last:
            args[-1] = result
        del result
    return statistics.median(times[3:]), compile_time


def time_xla_dev(platform: str, path: Path) -> tuple[float, float]:
    bundled = SCRIPTS.parent / "bin/xla-dev"
    tool = bundled if bundled.exists() else SCRIPTS / "xla-dev"
    options = f"bench hlo --platform {platform} --repetitions 3 --min-time 100ms --out - --hlo"
    run = subprocess.run(
        [str(tool), *options.split(), str(path)], capture_output=True, text=True, check=False
    )
    if run.returncode != 0:
        sys.exit(run.stderr)
    report = json.loads(run.stdout)
    median = next(row for row in report["benchmarks"] if row.get("aggregate_name") == "median")
    return report["summaries"][0]["p50_ns"] / 1e9, median["compile_ns"] / 1e9


def ratios(pairs: list[tuple[float, float]]) -> list[float]:
    return [ours / theirs for ours, theirs in pairs]


def describe(values: list[float]) -> str:
    return f"{statistics.median(values):.3g} ({min(values):.3g}-{max(values):.3g})"


def print_table(programs: list[Program]) -> None:
    print("Medians of the rounds, with their range. Ratios are xla-dev's time over JAX's.")
    print(
        f"{'':11}"
        + "".join(
            f"{f'{what}, us':>14}{'JAX':>10}  {'ratio':26}" for what in ("run", "compile")
        ).rstrip()
    )
    for program in programs:
        cells = []
        for pairs in (program.runs, program.compiles):
            ours, theirs = (1e6 * statistics.median(side) for side in zip(*pairs))
            cells.append(f"{ours:14.1f}{theirs:10.1f}  {describe(ratios(pairs)):26}")
        print(f"{program.name:11}{''.join(cells).rstrip()}")


def time_small_transfers(jax: Any, ratios_program: str) -> tuple[float, float]:
    """The median seconds to put 4 bytes on the device, for xla-dev and for JAX."""
    value = importlib.import_module("numpy").ones(1, "f4")
    times = []
    for _ in range(5000):
        start = time.perf_counter()
        jax.device_put(value).block_until_ready()
        times.append(time.perf_counter() - start)
    ours = float(subprocess.check_output([ratios_program, "small_transfer"])) / 1e9
    return ours, statistics.median(times)


def print_targets(programs: list[Program], transfers: list[tuple[float, float]]) -> None:
    """As speed_targets.py takes them: how many times faster xla-dev is, with the rounds' range."""
    tiny, *large = (ratios(program.runs) for program in programs)
    compiles = [ratios(program.compiles) for program in programs]
    for name, rounds, target in (
        ("Literal transfer of 4 B, against device_put", ratios(transfers), 20),
        ("Launch with a warm cache, against JAX", tiny, 5),
        ("Five large programs, against XLA", list(map(statistics.geometric_mean, zip(*large))), 1),
        ("Compiling, the worst program, against XLA", max(compiles, key=statistics.median), 10),
    ):
        row = {
            "ratio": 1 / statistics.median(rounds),
            "low": 1 / max(rounds),
            "high": 1 / min(rounds),
        }
        print(json.dumps({"name": name, "target": target, **row}))


def restart_with_jax() -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    home = cache / "xla-dev" / JAX.replace("==", "-")
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", JAX], check=True)
        (home / "ready").touch()
    os.execv(home / "bin/python", [str(home / "bin/python"), *sys.argv])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=["host", "cuda"], default="host")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=7)
    parser.add_argument("--targets", metavar="RUNTIME_RATIOS", help="for speed_targets.py")
    options = parser.parse_args()
    on_host = options.platform == "host"
    if importlib.util.find_spec("jax") is None:
        if on_host:
            restart_with_jax()
        print("JAX is not installed")
        return SKIPPED

    os.environ["JAX_PLATFORMS"] = "cpu" if on_host else "cuda"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The GPU may be shared.
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_compilation_cache", False)
    if not on_host:
        jax.config.update("jax_default_matmul_precision", "float32")  # xla-dev never uses TF32.
    try:
        print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}", file=sys.stderr)
    except (RuntimeError, AssertionError):
        print("JAX cannot use the device")
        return SKIPPED

    programs = define_programs(jax)
    with tempfile.TemporaryDirectory() as folder:
        for program in programs * options.rounds:
            path = Path(folder, f"{program.name}.hlo")
            their_run, their_compile = time_jax(jax, program, path)
            our_run, our_compile = time_xla_dev(options.platform, path)
            program.runs.append((our_run, their_run))
            program.compiles.append((our_compile, their_compile))
    if not options.targets:
        print_table(programs)
        return 0
    with contextlib.redirect_stdout(sys.stderr):
        print_table(programs)
    print_targets(
        programs, [time_small_transfers(jax, options.targets) for _ in range(options.rounds)]
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())

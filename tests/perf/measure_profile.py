#!/usr/bin/env python3
"""Measures `xla-dev profile` against its targets. docs/validation.md has the results.

Usage: measure_profile.py findings|overhead|long|reading PYTHON
PYTHON has JAX. `overhead` also times py-spy, and `reading` needs xprof, both from the PATH.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOL = str(Path(os.environ.get("XLA_DEV_BUILD", ROOT / "build")) / "xla-dev")
sys.path.insert(0, str(ROOT / "tests/support"))
from profile_cases import CASES, cause_of, marked_lines, names_its_loss  # noqa: E402

# Arguments: the matrices' width, the loop's seconds, and a folder for JAX's own profiler.
LOOP = """
import contextlib, sys, time, jax, jax.numpy as jnp
width, seconds = int(sys.argv[1]), float(sys.argv[2])
step = jax.jit(lambda x, w: jnp.tanh(jnp.tanh(x @ w) @ w), donate_argnums=0)
x, w = jnp.ones((width, width)), jnp.eye(width)
x = step(x, w).block_until_ready()
steps, start = 0, time.perf_counter()
with jax.profiler.trace(sys.argv[3]) if sys.argv[3:] else contextlib.nullcontext():
    while time.perf_counter() < start + seconds:
        for _ in range(10):
            x = step(x, w)
        x.block_until_ready()
        steps += 10
print((time.perf_counter() - start) / steps)
"""


def printed_number(command: list[str]) -> float:
    output = subprocess.run(command, capture_output=True, text=True).stdout
    return next(float(line) for line in output.splitlines() if line[:1].isdigit())


def profiled(command: list[str]) -> list[str]:
    return [TOOL, "profile", "--out", "report.json", "--", *command]


def report_of(command: list[str]) -> Any:
    printed_number(profiled(command))
    return json.loads(Path("report.json").read_text())


def findings(python: str) -> None:
    named = blamed = close = 0
    cases = [case for case in marked_lines() if cause_of(case)]
    for case in cases:
        twins = [[python, str(CASES), case, mode] for mode in ("faulty", "healthy")]
        slow, quick = (statistics.median(printed_number(x) for _ in range(3)) for x in twins)
        faulty, healthy = map(report_of, twins)
        is_named = names_its_loss(case, faulty)
        ratio = faulty["findings"][0]["seconds"] / (slow - quick) if is_named else 0
        named += is_named
        close += 1 / 1.5 <= ratio <= 1.5
        blamed += any(
            one["cause"] == cause_of(case) and one["seconds"] > healthy["time"]["wall"] / 10
            for one in healthy["findings"]
        )
        print(f"{case:24} the cure saves {slow - quick:5.2f} s, and {ratio:.2f} of that is stated")
    print(f"Of {len(cases)}: {named} named, {close} within 1.5 times, {blamed} twins blamed")


def overhead(python: str) -> None:
    for width in ("160", "1024"):
        loop = [python, "loop.py", width, "4"]
        rivals = {"xla-dev": profiled(loop), "JAX's profiler": [*loop, "trace"]}
        if shutil.which("py-spy"):
            rivals["py-spy"] = ["py-spy", "record", "-o", "spy.svg", "--", *loop]
        ratios: dict[str, list[float]] = {name: [] for name in rivals}
        for _ in range(int(os.environ.get("ROUNDS", "9"))):
            alone = printed_number(loop)
            for name, command in rivals.items():
                ratios[name].append(printed_number(command) / alone)
        for name, all_rounds in ratios.items():
            low, middle, high = (f"{x - 1:+.1%}" for x in statistics.quantiles(all_rounds))
            print(f"Steps of {alone * 1e6:.0f} µs under {name}: {middle} ({low} to {high})")


def long(python: str) -> None:
    """Prints the files' size and the script's memory as it runs, for SECONDS or else an hour."""
    loop = [python, "loop.py", "160", os.environ.get("SECONDS", "3600")]
    environment = {**os.environ, "TMPDIR": str(Path.cwd())}
    start = time.monotonic()
    with subprocess.Popen(profiled(loop), env=environment, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for record in Path().rglob("*-record.json"):
                pages = Path(f"/proc/{record.name.split('-')[0]}/statm").read_text().split()[1]
                files = sum(one.stat().st_size for one in record.parent.glob("*-*.*"))
                print(
                    f"{time.monotonic() - start:5.0f} s: {files / 1e6:.1f} MB of files, "
                    f"{int(pages) * os.sysconf('SC_PAGESIZE') / 1e6:.0f} MB of memory"
                )
            time.sleep(float(loop[-1]) / 9.5)


def cost_of(command: list[str]) -> str:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return f"{time.monotonic() - start:.2f} s, {usage.ru_maxrss / 1e3:.0f} MB, status {status}"


def reading(python: str) -> None:
    for seconds in ("0.16", "2"):
        printed_number([python, "loop.py", "16", seconds, seconds])
        capture = next(Path(seconds).rglob("*.xplane.pb"))
        print(f"{capture.stat().st_size / 1e6:.0f} MB")
        print("  xla-dev:", cost_of([TOOL, "profile", str(capture)]))
        print("  XProf:  ", cost_of(["xprof", "get_top_hlo_ops", str(capture.parent)]))


if __name__ == "__main__":
    measures = {one.__name__: one for one in (findings, overhead, long, reading)}
    if len(sys.argv) != 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    interpreter = str(Path(shutil.which(sys.argv[2]) or sys.argv[2]).absolute())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("loop.py").write_text(LOOP)
        measures[sys.argv[1]](interpreter)

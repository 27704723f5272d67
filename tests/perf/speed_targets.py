#!/usr/bin/env python3
"""Measures the runtime on the host against its targets, each baseline taking turns with it.

Prints how many times faster the runtime is. A target is missed when the estimate is below it, and
then the script exits with 1. Arguments choose among the parts.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RATIOS = str(ROOT / "build/tests/perf/runtime-ratios")

Row = dict[str, Any]


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def rows_of(*command: str) -> Iterator[Row]:
    return (json.loads(line) for line in output_of(*command).splitlines())


def bench(line: str) -> Any:
    return json.loads(
        output_of(str(ROOT / "build/xla-dev"), "bench", *line.split(), "--platform=host", "--out=-")
    )


def streams() -> Iterator[Row]:
    yield from rows_of(RATIOS, "streams")
    yield from rows_of("taskset", "-c", str(min(os.sched_getaffinity(0))), RATIOS, "streams")


def transfers() -> Iterator[Row]:
    # At this size a repetition of a millisecond is one turn.
    report = bench(
        "transfer --set bytes=64MiB --set path=raw,literal --repetitions 60 --min-time 1ms"
    )
    for summary in report["summaries"]:
        if "ratio" in summary:
            way = "upload" if "h2d" in summary["name"] else "download"
            yield {**summary, "name": f"Literal {way}, 64 MiB", "target": 0.95}
    yield from rows_of(RATIOS, "transposing")


def pipeline() -> Iterator[Row]:
    """The bound is the slowest stage, or all three shared among the cores if that takes longer."""
    yield from rows_of(RATIOS, "two_copies")
    for compute in (1, 4):
        axes = f"--set upload=16MiB --set compute_ratio={compute} --set mode=multi"
        report = bench(f"streams {axes} --repetitions 21")
        cores = report["context"]["xla_dev"]["host"]["cores"]
        shares = []
        for row in report["benchmarks"]:
            if row["run_type"] == "iteration":
                stages = [row[f"{stage}_ns"] for stage in ("upload", "compute", "download")]
                shares.append(max(*stages, sum(stages) / cores) / row["real_time"])
        # Of 21 values, the 6th and the 16th hold the median between them 97% of the time.
        low, ratio, high = sorted(shares)[5:16:5]
        yield {
            "name": f"Pipeline, kernel {compute}x the upload",
            "target": 0.85,
            "ratio": ratio,
            "low": low,
            "high": high,
        }


PARTS: dict[str, Callable[[], Iterator[Row]]] = {
    "streams": streams,
    "pool": lambda: rows_of(RATIOS, "pool"),
    "allocator": lambda: rows_of(RATIOS, "allocator"),
    "transfers": transfers,
    "pipeline": pipeline,
    "scaling": lambda: rows_of(RATIOS, "scaling"),
    "jax": lambda: rows_of(sys.executable, str(ROOT / "scripts/peer_jax.py"), "--targets", RATIOS),
}


def show(row: Row) -> bool:
    if "ceiling" in row:
        met = row["value"] <= row["ceiling"]
        text = f"{row['value']:<26.2g}at most {row['ceiling']:g}"
    else:
        met = row["ratio"] >= row["target"]
        text = (
            "{ratio:.3g} ({low:.3g}-{high:.3g})".format(**row).ljust(26)
            + f"target {row['target']:.2g}"
        )
    times = "{ours_ns:.4g} ns against {baseline_ns:.4g}".format(**row) if "ours_ns" in row else ""
    verdict = "met" if met else "MISSED"
    if row.get("target") == 0:
        text, verdict = text.removesuffix("target 0"), ""
    print(f"{row['name']:56}{text:42}{verdict:8}{times}".rstrip(), flush=True)
    return bool(met)


def main() -> int:
    if not set(sys.argv[1:]) <= PARTS.keys():
        sys.exit(f"{__doc__}The parts are {', '.join(PARTS)}.")
    common = shlex.quote(str(ROOT / "scripts/common.sh"))
    subprocess.run(
        ["bash", "-c", f"source {common}; build_for_tests xla-dev runtime-ratios"], check=True
    )
    results = [show(row) for part in sys.argv[1:] or PARTS for row in PARTS[part]()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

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
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOL = str(ROOT / "build/xla-dev")
RATIOS = str(ROOT / "build/tests/perf/runtime-ratios")

Row = dict[str, Any]


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def rows_of(*command: str) -> Iterator[Row]:
    return (json.loads(line) for line in output_of(*command).splitlines())


def bench(line: str) -> Any:
    return json.loads(output_of(TOOL, "bench", *line.split(), "--platform=host", "--out=-"))


def streams() -> Iterator[Row]:
    yield from rows_of(RATIOS, "streams")
    yield from rows_of("taskset", "-c", str(min(os.sched_getaffinity(0))), RATIOS, "streams")


def pool() -> Iterator[Row]:
    yield from rows_of(RATIOS, "pool")
    crowd = 2 * len(os.sched_getaffinity(0))
    axes = f"--set threads=1,{crowd} --set work=small --set acquire=pooled"
    times: dict[int, list[float]] = {1: [], crowd: []}
    for row in bench(f"pool {axes} --repetitions 21")["benchmarks"]:
        if row["run_type"] == "iteration":
            times[row["params"]["threads"]].append(row["real_time"])
    shares = [alone / among for alone, among in zip(times[1], times[crowd])]
    yield median_of_21("Round trips of two threads a core, against one thread", 0.1, shares)


def transfers() -> Iterator[Row]:
    report = bench(
        "transfer --set bytes=64MiB --set path=raw,literal --repetitions 30 --min-time 20ms"
    )
    for summary in report["summaries"]:
        if "ratio" in summary:
            way = "upload" if "h2d" in summary["name"] else "download"
            yield {**summary, "name": f"Literal {way}, 64 MiB", "target": 0.95}
    yield from rows_of(RATIOS, "transposing")
    report = bench("transfer --set bytes=4MiB --set shape=transposed --repetitions 21")
    for direction, way in ("h2d", "upload"), ("d2h", "download"):
        yield ratio_of(report, f"literal/direction:{direction}", f"Transposing {way}, 4 MiB", 0.3)


def ratio_of(report: Any, case: str, name: str, target: float) -> Row:
    (summary,) = (one for one in report["summaries"] if case in one["name"])
    return {**summary, "name": name, "target": target}


def median_of_21(name: str, target: float, values: list[float]) -> Row:
    # The 6th and the 16th hold the median between them 97% of the time.
    low, ratio, high = sorted(values)[5:16:5]
    return {"name": name, "target": target, "ratio": ratio, "low": low, "high": high}


def stage_times(report: Any, mode: str) -> Iterator[tuple[list[float], float]]:
    """Of each repetition: the three stages alone, and a chunk in the pipeline."""
    for row in report["benchmarks"]:
        if row["run_type"] == "iteration" and row["params"]["mode"] == mode:
            stages = [row[f"{stage}_ns"] for stage in ("upload", "compute", "download")]
            yield stages, row["real_time"]


def hand_offs() -> Iterator[Row]:
    for size, targets in ("64KiB", {"single": 0.7, "multi": 0.7}), ("256KiB", {"multi": 1.0}):
        report = bench(f"streams --set upload={size} --set compute_ratio=1 --repetitions 21")
        for mode, target in targets.items():
            shares = [sum(stages) / time for stages, time in stage_times(report, mode)]
            yield median_of_21(
                f"Chunks of {size}, {mode}, against their bare stages", target, shares
            )
    report = bench("streams --set upload=4MiB --set compute_ratio=1 --repetitions 21")
    yield ratio_of(report, "multi", "Chunks of 4MiB, several streams against one", 1.4)
    report = bench("dispatch --set kind=round_trip,event --repetitions 21")
    trips = 1 / ratio_of(report, "event", "", 0)["ratio"]
    yield {"name": "An event between two streams, in round trips", "value": trips, "ceiling": 4}


def threads() -> Iterator[Row]:
    """The most that a worker has while it runs a module with 300 outputs."""
    numbers = range(300)
    module = "m {{ x = f32[4096] parameter(0)\n{}\nall = ({}) tuple({}) }}".format(
        "\n".join(f"y{i} = f32[1024] slice(x), slice={{[{i}:{i + 1024}]}}" for i in numbers),
        ", ".join("f32[1024]" for _ in numbers),
        ", ".join(f"y{i}" for i in numbers),
    )
    most = 0
    with tempfile.NamedTemporaryFile("w", suffix=".hlo") as file:
        print(module, file=file, flush=True)
        command = [
            TOOL,
            "bench",
            "streams",
            "--hlo",
            file.name,
            "--platform=host",
            "--out=/dev/null",
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                listing = ["ps", "-o", "nlwp=", "--ppid", str(process.pid)]
                counts = subprocess.run(listing, capture_output=True, check=False).stdout.split()
                most = max([most, *map(int, counts)])
    if process.returncode != 0:
        sys.exit("the module with 300 outputs failed")
    beyond = most - len(os.sched_getaffinity(0))
    yield {"name": "Threads beyond the cores, with 300 outputs", "value": beyond, "ceiling": 8}


def pipeline() -> Iterator[Row]:
    """The bound is the slowest stage, or all three shared among the cores if that takes longer."""
    yield from rows_of(RATIOS, "two_copies")
    for compute in (1, 4):
        axes = f"--set upload=16MiB --set compute_ratio={compute} --set mode=multi"
        report = bench(f"streams {axes} --repetitions 21")
        cores = report["context"]["xla_dev"]["host"]["cores"]
        shares = [
            max(*stages, sum(stages) / cores) / time
            for stages, time in stage_times(report, "multi")
        ]
        yield median_of_21(f"Pipeline, kernel {compute}x the upload", 0.85, shares)


PARTS: dict[str, Callable[[], Iterator[Row]]] = {
    "streams": streams,
    "pool": pool,
    "allocator": lambda: rows_of(RATIOS, "allocator"),
    "transfers": transfers,
    "pipeline": pipeline,
    "hand_offs": hand_offs,
    "threads": threads,
    "scaling": lambda: rows_of(RATIOS, "scaling"),
    "plugin": lambda: rows_of(str(ROOT / "build/tests/perf/plugin-ratios")),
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
        ["bash", "-c", f"source {common}; build_for_tests xla-dev runtime-ratios plugin-ratios"],
        check=True,
    )
    results = [show(row) for part in sys.argv[1:] or PARTS for row in PARTS[part]()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

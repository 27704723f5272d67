#!/usr/bin/env python3
"""Measures how often an interval of `xla-dev bench` holds the median of 13 other runs.

Arguments go to `bench`. Exits with 1 if under 90% of the ratios' or of the times' do, or if their
median half-width is over 10%.
"""

import json
import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RUNS = 14
# A summary's estimate and its bounds.
KINDS = {"ratios": ("ratio", "low", "high"), "times": ("time_ns", "time_low_ns", "time_high_ns")}

Interval = tuple[float, ...]


def holds_others(intervals: list[Interval], run: int) -> bool:
    others = statistics.median(one[0] for i, one in enumerate(intervals) if i != run)
    return intervals[run][1] <= others <= intervals[run][2]


def main() -> int:
    command = [str(ROOT / "scripts/xla-dev"), "bench", *sys.argv[1:], "--out=-"]
    subprocess.run([command[0], "--version"], check=True, stdout=subprocess.DEVNULL)
    found: dict[str, dict[str, list[Interval]]] = {kind: defaultdict(list) for kind in KINDS}
    longest = 0.0
    for _ in range(RUNS):
        start = time.monotonic()
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        longest = max(longest, time.monotonic() - start)
        for summary in report["summaries"]:
            for kind, keys in KINDS.items():
                if keys[1] in summary:
                    found[kind][summary["name"]].append(tuple(summary[key] for key in keys))

    met = True
    for kind, cases in found.items():
        held = [holds_others(one, run) for one in cases.values() for run in range(len(one))]
        widths = [(high - low) / 2 / mid for one in cases.values() for mid, low, high in one]
        share, width = statistics.mean(held), statistics.median(widths)
        print(f"{share:.1%} of {len(held)} {kind} held, with a median half-width of {width:.1%}")
        met &= share >= 0.9 and width <= 0.1
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"The longest run took {longest:.1f} s, and the largest process {peak:.0f} MiB")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

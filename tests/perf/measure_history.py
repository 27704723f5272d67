#!/usr/bin/env python3
"""Measures `history` against its targets, on made-up runs. Exits with 1 if one is missed."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from histories import score, write_noisy_history
from measure_gate import TOOL, build, check


def history(folder: str) -> tuple[int, Any]:
    command = [str(TOOL), "history", folder, "--by-date", "--out=-"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode not in (0, 1, 3):
        sys.exit(run.stderr)
    return run.returncode, json.loads(run.stdout)


def accuracy(seeds: int, size: float, strays: float) -> list[bool]:
    shares, false_steps, alarms = [], [], 0
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            planted = write_noisy_history(Path(folder), seed, 200, 60, size, strays)
            status, report = history(folder)
        placed, false = score(report["steps"], planted)
        shares.append(100 * placed / max(len(planted), 1))
        false_steps.append(false)
        alarms += status != 0
    print(f"Steps of {size - 1:.0%}, {strays:.0%} stray values, {seeds} histories:")
    print(f"  {sum(false_steps)} false steps in all, and {alarms} exits other than 0")
    results = [check("  False steps, in the worst history", max(false_steps), most=1, unit="")]
    if size > 1:
        print(f"  {min(shares):.0f}% placed in the worst history")
        results.append(check("  Placed within one commit", sum(shares) / seeds, least=90))
    return results


def scale() -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        planted = write_noisy_history(Path(folder), 0, 1000, 1000, 1.1)
        start = time.monotonic()
        _, report = history(folder)
        seconds = time.monotonic() - start
    placed, false = score(report["steps"], planted)
    print(f"1,000 benchmarks over 1,000 commits: {placed} of {len(planted)} placed, {false} false")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return [check("  Time", seconds, most=7.4, unit=" s"), check("  Memory", peak, 0, 144, " MiB")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="histories of each kind")
    options = parser.parse_args()
    if not TOOL.exists():  # A compiler's memory would count as the children's peak.
        build("xla-dev")
        sys.exit("xla-dev is built now; run this again")
    results = scale()
    for size, strays in [(1.1, 0.02), (1.1, 0.05), (1.25, 0.02), (1, 0.02), (1, 0)]:
        results += accuracy(options.seeds, size, strays)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Measures `gate --harness command` and `pytest` on fresh runs. Exits with 1 if a target is missed.

command, pytest  gate real work against the same, and against 10% more of it
overhead         times `true` under the gate and under hyperfine, in turns
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, Callable

from measure_gate import TOOL, build, check, gate

# Each call does 20 operations, and EXTRA=10 makes that 22.
SUITE = """
import hashlib, json, os, re, zlib
import pytest

NUMBERS = [i * 7919 % 1009 for i in range(200)]
TEXT = json.dumps(NUMBERS)
OPERATIONS = {
    "loop": lambda: sum(x * x for x in NUMBERS),
    "sort": lambda: sorted(NUMBERS),
    "dict": lambda: {x: str(x) for x in NUMBERS},
    "json": lambda: json.loads(TEXT),
    "regex": lambda: re.findall(r"\\d+", TEXT),
    "hash": lambda: hashlib.sha256(TEXT.encode() * 8).digest(),
    "zlib": lambda: zlib.compress(TEXT.encode()),
    "copy": lambda: bytearray(100_000),
}

@pytest.mark.parametrize("name", OPERATIONS)
def test_work(benchmark, name):
    operation, count = OPERATIONS[name], 20 + int(os.environ["EXTRA"]) // 5
    benchmark(lambda: [operation() and None for _ in range(count)])
"""

Entries = list[dict[str, Any]]


def gate_commands(folder: Path, extra: int) -> Entries:
    """Each takes some tens of milliseconds, so that its start is a small part of its time."""

    def commands(side: str, percent: int) -> list[list[str]]:
        text = folder / side
        text.write_text("".join(f"{i * 7919 % 100003}\n" for i in range(2000 * percent)))
        return [
            ["gzip", "-c", str(text)],
            ["sort", "--parallel=1", "-n", str(text)],
            ["awk", f"BEGIN {{ for (i = 0; i < {12_000 * percent}; ++i) x += i % 7 }}"],
            ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", f"count={20 * percent}"],
        ]

    pairs = zip(commands("old", 100), commands("new", 100 + extra))
    return [gate(base, new, "--harness=command")[0][0] for base, new in pairs]


def gate_pytest(folder: Path, extra: int) -> Entries:
    (folder / "test_work.py").write_text(SUITE)
    pytest = [sys.executable, "-m", "pytest", str(folder)]
    base, new = (["env", f"EXTRA={percent:02}", *pytest] for percent in (0, extra))
    return gate(base, new, "--harness=pytest")[0]


def rates(name: str, run: Callable[[Path, int], Entries], rounds: int) -> list[bool]:
    counts: dict[int, Counter[str]] = {0: Counter(), 10: Counter()}
    with tempfile.TemporaryDirectory() as folder:
        for done in range(rounds):
            print(f"{name}: round {done + 1} of {rounds}", file=sys.stderr)
            for extra in (0, 10, 0):
                entries = run(Path(folder), extra)
                counts[extra].update("suspect" if "suspect" in e else e["verdict"] for e in entries)
    for extra, count in counts.items():
        print(f"{name} {extra:+3}%:", ", ".join(f"{n} {v}" for v, n in count.most_common()))

    def share(extra: int, *verdicts: str) -> float:
        return 100 * sum(counts[extra][v] for v in verdicts) / sum(counts[extra].values())

    return [
        check("False alarms", share(0, "regressed", "suspect", "failed", "missing"), most=1),
        check("+10% caught", share(10, "regressed"), least=90),
        check("+10% passed", share(10, "pass", "improved"), most=0),
    ]


def overhead(turns: int) -> list[bool]:
    ours, theirs = [], []
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        for _ in range(turns):
            (entry,), _ = gate(["true"], ["true"], "--harness=command", "--threshold=50%")
            ours.append(entry["base"] / 1e3)
            hyperfine = [
                "hyperfine",
                "-N",
                "--warmup=20",
                "--runs=2000",
                "--export-json",
                file.name,
            ]
            subprocess.run([*hyperfine, "true"], check=True, capture_output=True)
            theirs.append(json.loads(Path(file.name).read_text())["results"][0]["median"] * 1e6)
    print(f"true: {statistics.median(ours):.0f} µs; hyperfine: {statistics.median(theirs):.0f} µs")
    ratio = statistics.median(a / b for a, b in zip(ours, theirs))
    return [check("Its time, as a share of hyperfine's", 100 * ratio, most=100)]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=["command", "pytest", "overhead"])
    parser.add_argument("--rounds", type=int, default=8, help="by default 8")
    options = parser.parse_args()
    build(TOOL.name)
    results = []
    if options.only in (None, "overhead"):
        results += overhead(options.rounds)
    for name, run in [("command", gate_commands), ("pytest", gate_pytest)]:
        if options.only in (None, name):
            results += rates(name, run, options.rounds)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

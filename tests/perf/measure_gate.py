#!/usr/bin/env python3
"""Measures the gate against its targets, on fresh runs. Exits with 1 if one is missed.

alarms  gates one short benchmark at a time against itself, and counts every exit status but 0
rates   gates a program against itself with 0%, 5% and 10% more real work
self    gates xla-dev against itself, and against a build that repeats a part of every copy
reading times `compare` on two reports of 100,000 rows
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOL = ROOT / "build/xla-dev"
PLANTED = ROOT / "build/tests/planted"

COPY = "std::memcpy(copy.target, copy.source, copy.size);"
SLOWER_COPY = COPY + ' asm volatile("" ::: "memory"); ' + COPY.replace("size", "size / 3")


def build(targets: str) -> None:
    script = f"source {shlex.quote(str(ROOT))}/scripts/common.sh; build_for_tests {targets}"
    subprocess.run(["bash", "-c", script], check=True)


def gate(base: list[str], new: list[str], *flags: str) -> tuple[list[dict[str, Any]], float]:
    """Returns the comparisons, and the seconds that the whole command took."""
    command = [str(TOOL), "gate", "--base", shlex.join(base), "--new", shlex.join(new), "--out=-"]
    start = time.monotonic()
    run = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    if run.returncode not in (0, 1, 3):
        sys.exit(run.stderr)
    return json.loads(run.stdout)["comparisons"], time.monotonic() - start


def check(what: str, value: float, least: float = 0, most: float = 100, unit: str = "%") -> bool:
    met = least <= value <= most
    target = f"at least {least:g}" if least else f"at most {most:g}"
    print(f"{what:44}{value:6.1f}{unit:2}  {target}{unit}: {'met' if met else 'MISSED'}")
    return met


def alarms(trials: int) -> list[bool]:
    """A gate of one benchmark is the hardest case, since it must settle that one."""
    steady = ["compute", "memcpy", "pinned_hand_off"]
    # The hand-off between unpinned threads is noisy, and takes four times as long to settle.
    names = steady * (trials // len(steady)) + ["hand_off"] * (trials // 20)
    statuses: dict[str, Counter[int]] = defaultdict(Counter)
    for name in names:
        command = [str(TOOL), "gate", f"--base={PLANTED}", f"--new={PLANTED}", "--out=-"]
        run = subprocess.run([*command, f"--filter=^{name}/"], capture_output=True, check=False)
        statuses[name][run.returncode] += 1
    for name, count in statuses.items():
        print(f"{name:32}", ", ".join(f"{n} exited with {s}" for s, n in count.most_common()))
    passed = sum(count[0] for count in statuses.values())
    return [check("False alarms, exit 3 included", 100 - 100 * passed / len(names), most=1)]


def rates(rounds: int) -> list[bool]:
    counts: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    seconds = []
    for done in range(rounds):
        print(f"round {done + 1} of {rounds}", file=sys.stderr)
        for extra in (0, 5, 0, 10):
            entries, took = gate(
                [str(PLANTED), "--extra=00"], [str(PLANTED), f"--extra={extra:02}"]
            )
            seconds.append(took / len(entries))
            for entry in entries:
                for name in (entry["name"].split("/")[0], "all"):
                    counts[extra, name]["suspect" if "suspect" in entry else entry["verdict"]] += 1
    for (extra, name), count in sorted(counts.items()):
        print(f"{extra:+3}% {name:16}", ", ".join(f"{n} {v}" for v, n in count.most_common()))

    def share(extra: int, name: str, *verdicts: str) -> float:
        count = counts[extra, name]
        return 100 * sum(count[verdict] for verdict in verdicts) / sum(count.values())

    print(f"Seconds a benchmark, start-up included: {sum(seconds) / len(seconds):.1f} on average")
    return [
        check("False alarms", share(0, "all", "regressed", "suspect", "failed", "missing"), most=1),
        check("+10% caught", share(10, "all", "regressed"), least=90),
        check("+10% passed", share(10, "all", "pass", "improved"), most=0),
        check("+5% caught, compute", share(5, "compute", "regressed"), least=80),
        check("Time a benchmark, in the slowest gate", max(seconds), most=6, unit=" s"),
    ]


def build_slowed(folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    source = folder / "lib/xla_dev/backends/host/host_stream.cc"
    if COPY not in source.read_text():
        sys.exit(f"{source.name} no longer has the line to slow down: {COPY}")
    source.write_text(source.read_text().replace(COPY, SLOWER_COPY))
    subprocess.run([folder / "scripts/xla-dev", "--version"], check=True, stdout=sys.stderr)
    return folder / "build/xla-dev"


def gate_self(folder: Path) -> list[bool]:
    suite = ["bench", "--suite", "gate", "--platform", "host"]
    regressed = {}
    for side, tool in [("slowed", build_slowed(folder / "slowed")), ("same", TOOL)]:
        entries, took = gate([str(TOOL), *suite], [str(tool), *suite])
        print(f"{side}: {took / len(entries):.1f} s a benchmark, start-up included")
        for entry in entries:
            print(f"  {entry['verdict']:13}{entry.get('ratio', 0):6.3f}  {entry['name']}")
        regressed[side] = [entry["name"] for entry in entries if entry["verdict"] == "regressed"]
    copies = sum("shape:array" in name for name in regressed["slowed"])
    return [
        check("Slowed build: array copies that regressed", copies, least=2, unit=""),
        check("Same build: cases that regressed", len(regressed["same"]), most=0, unit=""),
    ]


def reading(folder: Path) -> list[bool]:
    sample = json.loads((ROOT / "tests/data/gbench/local-errors-duplicates.json").read_text())
    row = sample["benchmarks"][0]
    for side in (1, 2):
        sample["benchmarks"] = [
            {
                **row,
                "name": f"BM_case/{i}",
                "run_name": f"BM_case/{i}",
                "real_time": 1.1 * i + 999 + side,
            }
            for i in range(100_000)
        ]
        (folder / f"{side}.json").write_text(json.dumps(sample, indent=2))
    command = [str(TOOL), "compare", "1.json", "2.json", "--out", "out.json"]
    start = time.monotonic()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return [check("100,000 benchmarks a side", time.monotonic() - start, most=2, unit=" s")]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=["alarms", "rates", "self", "reading"])
    parser.add_argument("--rounds", type=int, default=20, help="of four gates each; by default 20")
    parser.add_argument("--trials", type=int, default=300, help="for alarms; by default 300")
    options = parser.parse_args()
    build("xla-dev planted")
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        if options.only in (None, "reading"):
            results += reading(Path(scratch))
        if options.only in (None, "self"):
            results += gate_self(Path(scratch))
        if options.only in (None, "alarms"):
            results += alarms(options.trials)
        if options.only in (None, "rates"):
            results += rates(options.rounds)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

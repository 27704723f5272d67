#!/usr/bin/env python3
"""Measures `history` on real projects' runs. Exits with 1 if a target is missed.

A history is the data.js of github-action-benchmark, as FILE or FILE:SUITE, or one machine's folder
of asv's results. Only times are used, and no facts about the hardware.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from measure_gate import TOOL, check

Night = tuple[float, str, dict[str, float]]  # Its date in milliseconds, its commit and its times.
NANOS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
FIRST_JUDGED = 10
MOST_PLANTED = 12


def times_of(rows: list[dict[str, Any]]) -> dict[str, float]:
    times = {}
    for row in rows:
        unit, value = re.split(r"[/\s]", row["unit"])[0], float(row["value"])
        if value > 0 and unit in ("iter", "ops"):
            times[row["name"]] = 1e9 / value
        elif value > 0 and unit in NANOS and not row["name"].endswith(" - ns/op"):
            times[row["name"]] = value * NANOS[unit]
    return times


def read_nights(source: str) -> list[Night]:
    name, _, suite = source.partition(":")
    nights = []
    if Path(name).is_dir():
        for path in Path(name).glob("*-*.json"):
            run = json.loads(path.read_text())
            times = {
                f"{key}/{i}": 1e9 * value
                for key, row in run["results"].items()
                for i, value in enumerate(row[0] or [])
                if ".time_" in key and value and value > 0
            }
            nights.append((run["date"], run["commit_hash"], times))
    else:
        suites = json.loads(Path(name).read_text().partition("=")[2].rstrip(";\n"))["entries"]
        for run in suites[suite or next(iter(suites))]:
            nights.append((run["date"], run["commit"]["id"], times_of(run["benches"])))
    return sorted((night for night in nights if night[2]), key=lambda night: night[0])


class Replay:
    def __init__(self, tool: Path, folder: Path, nights: list[Night]) -> None:
        self.tool, self.folder, self.nights = tool, folder, nights
        (folder / "runs").mkdir()

    def write(self, index: int, slower: str = "", factor: float = 1) -> None:
        millis, commit, times = self.nights[index]
        date = datetime.fromtimestamp(millis / 1000, timezone.utc).isoformat(timespec="seconds")
        rows = [
            {"name": name, "real_time": time * (factor if name == slower else 1), "time_unit": "ns"}
            for name, time in times.items()
        ]
        run = {"context": {"date": date, "commit": commit}, "benchmarks": rows}
        (self.folder / f"runs/{index:05}.json").write_text(json.dumps(run))

    def judge(self, *flags: str) -> tuple[int, Any]:
        command = [str(self.tool), "history", "runs", "--by-date", "--out=-", *flags]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if run.returncode not in (0, 1, 3):
            sys.exit(run.stderr)
        return run.returncode, json.loads(run.stdout)

    def count_red_nights(self) -> int:
        """Adds the runs one by one, and accepts each finding once it has been shown."""
        red = 0
        (self.folder / "policy.json").write_text("{}")
        for index in range(len(self.nights)):
            self.write(index)
            if index >= FIRST_JUDGED and self.judge("--policy=policy.json")[0] != 0:
                red += 1
                self.judge("--policy=policy.json", "--accept")
        return red

    def catches(self, name: str, factor: float, newest: int, statuses: set[str]) -> bool:
        """Whether a slowdown of the newest runs is reported, although all else is accepted."""
        planted = range(len(self.nights) - newest, len(self.nights))
        for index in planted:
            self.write(index, name, factor)
        report = self.judge("--policy=policy.json")[1]
        for index in planted:
            self.write(index)
        return any(
            step["name"] == name
            and step["status"] in statuses
            and step["index"] >= len(report["commits"]) - newest - 1
            for step in report["steps"] + report["unconfirmed"]
        )


def measure(replay: Replay, seed: int) -> Counter[str]:
    counts = Counter(red=replay.count_red_nights(), nights=len(replay.nights) - FIRST_JUDGED)
    report = replay.judge()[1]
    counts["findings"] = sum(one["status"] != "unconfirmed" for one in report["findings"])
    names = sorted(replay.nights[-1][2])
    for name in random.Random(seed).sample(names, min(len(names), MOST_PLANTED)):
        counts["planted"] += 1
        counts["2x seen"] += replay.catches(name, 2, 1, {"holds", "suspect"})
        counts["25% held"] += replay.catches(name, 1.25, 5, {"holds"})
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", nargs="+")
    parser.add_argument("--seed", type=int, default=0, help="chooses the benchmarks to slow down")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for source in options.histories:
        with tempfile.TemporaryDirectory() as folder:
            counts = measure(Replay(TOOL, Path(folder), read_nights(source)), options.seed)
        print(source, dict(counts))
        total.update(counts)
    print("In all:", dict(total))
    results = [
        check("Red nights", 100 * total["red"] / total["nights"], most=20),
        check("Twice as slow in the newest run", 100 * total["2x seen"] / total["planted"], 94.4),
        check("25% slower in the newest five", 100 * total["25% held"] / total["planted"], 73.6),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

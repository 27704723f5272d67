#!/usr/bin/env python3
"""Measures `fleet` against its targets, on made-up fleets. Exits with 1 if one is missed.

The reports are a stored one of the fake driver, with noise put on its figures.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TEMPLATE = json.loads((ROOT / "tests/data/reports/check-format-1.json").read_text())

# The standard deviation of a figure, half from its host and half from its card.
NOISE = {"launch_latency": 0.08, "burn_in": 0.03}
USUAL_NOISE = 0.015


def node_report(host: str, cards: int = 4, slow: float = 1, seed: int = 0) -> dict[str, Any]:
    """A healthy level 3 report, but that the last card's uploads are `slow` times as fast."""
    draw = random.Random(f"{host} {seed}")
    ours = dict(TEMPLATE["context"]["xla_dev"])
    ours["devices"] = [
        {**ours["devices"][0], "ordinal": i, "uuid": f"GPU-{host}-{i}", "pci_address": f"0:{i}"}
        for i in range(cards)
    ]
    checks = [dict(check) for check in TEMPLATE["checks"] if check["device"] is None]
    luck = draw.gauss(0, 1)
    for card in range(cards):
        for stored in (check for check in TEMPLATE["checks"] if check["device"] == 0):
            check = {**stored, "device": card}
            if check.get("unit") in ("bytes_per_second", "flops_per_second", "ns"):
                noise = NOISE.get(check["name"], USUAL_NOISE) / 2**0.5
                check["value"] *= draw.lognormvariate(noise * luck, noise)
            if check["name"] == "upload_bandwidth" and card == cards - 1:
                check["value"] *= slow
            checks.append(check)
    context = {**TEMPLATE["context"], "host_name": host, "xla_dev": ours}
    return {**TEMPLATE, "context": context, "checks": checks}


def save(folder: Path, reports: Iterable[dict[str, Any]]) -> Path:
    folder.mkdir(exist_ok=True)
    for report in reports:
        (folder / f"{report['context']['host_name']}.json").write_text(json.dumps(report))
    return folder


def bad_hosts(folder: Path) -> tuple[set[str], float, float]:
    """Also gives the seconds and the MiB that it took."""
    command = [str(ROOT / "build/xla-dev"), "fleet", "--bad-hosts", str(folder)]
    start = time.monotonic()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as run:
        assert run.stdout is not None
        hosts = set(run.stdout.read().strip().split(",")) - {""}
        _, status, usage = os.wait4(run.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{' '.join(command)} failed")
    return hosts, time.monotonic() - start, usage.ru_maxrss / 1024


def main() -> int:
    subprocess.run([ROOT / "scripts/xla-dev", "--version"], check=True)
    planted = {f"n{100 * i}": slow for i, slow in enumerate([0.5, 0.75, 0.8, 0.85, 0.85])}
    missed = accused = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(20):
            reports = (node_report(f"n{i}", 4, planted.get(f"n{i}", 1), seed) for i in range(1000))
            found, _, _ = bad_hosts(save(Path(scratch), reports))
            missed += len(planted.keys() - found)
            accused += len(found - planted.keys())
        print(
            f"20 fleets of 1,000 nodes, 5 slow in each: {missed} missed, {accused} accused wrongly"
        )
        _, seconds, mebibytes = bad_hosts(
            save(Path(scratch), (node_report(f"n{i}", 8) for i in range(10_000)))
        )
        size = sum(path.stat().st_size for path in Path(scratch).iterdir()) / 2**20
    print(f"10,000 reports of 8 devices, {size:.0f} MiB: {seconds:.1f} s, {mebibytes:.0f} MiB")
    return 0 if missed == accused == 0 and seconds < 10 and mebibytes < 1024 else 1


if __name__ == "__main__":
    sys.exit(main())

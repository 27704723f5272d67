#!/usr/bin/env python3
"""Measures `check --program` against its targets. docs/validation.md has the results.

Usage: measure_program.py faults|sound|fleet|cost [RUNS]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure_fleet import ROOT, bad_hosts, node_report, save

BUILD = Path(os.environ.get("XLA_DEV_BUILD", ROOT / "build"))
PLUGIN = {"PJRT_NAMES_AND_LIBRARY_PATHS": f"cpu:{BUILD}/tests/libfake_plugin.so"}
PRODUCT = """module @product {
  func.func public @main(%w: $W {tf.aliasing_output = 0 : i32}, %x: $X) -> $W {
    %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : ($X, $W) -> $X
    %g = stablehlo.dot_general %x, %y, contracting_dims = [0] x [0] : ($X, $X) -> $W
    %new = stablehlo.sine %g : $W
    return %new : $W
  }
}""".replace("$W", "tensor<1024x1024xf32>")


def fleet_report(
    host: str, software: int = 0, is_wrong: bool = False, slowness: float = 1, program: str = "a"
) -> dict[str, Any]:
    """A made-up report of four cards. The last may be slow, or wrong in its own way."""
    report, draw = node_report(host), random.Random(host)
    for card in range(4):
        digests = random.Random(f"{software} {program} {host * (is_wrong and card == 3)}")
        time = 1e8 * (1 + software) * draw.gauss(1, 0.01) * (slowness if card == 3 else 1)
        both = {"device": card, "program": program, "group": f"software {software}", "message": ""}
        spelt = f"{digests.getrandbits(96):024x}/{digests.getrandbits(16):04x}"
        report["checks"] += [
            {**both, "name": "program_results", "status": "pass", "digests": spelt, "sets": 1},
            {**both, "name": "program_speed", "status": "skip", "applies": False}
            | {"value": time, "unit": "ns"},
        ]
    return report


def check(*flags: str, fault: str = "") -> tuple[dict[str, Any], float]:
    """Also gives the MiB of the largest process."""
    command = [str(BUILD / "xla-dev"), "check", "--plugin=cpu", "--state=/dev/null", "--out=-"]
    variables = {**os.environ, **PLUGIN, "FAKE_PJRT": fault}
    with subprocess.Popen(
        [*command, *flags], env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        assert run.stdout is not None
        return json.load(run.stdout), os.wait4(run.pid, 0)[2].ru_maxrss / 1024


def blamed(fault: str) -> set[int]:
    report, _ = check("--program=builtin", "--device=0,1,2", "--duration=2s", fault=fault)
    return {one["device"] for one in report["checks"] if one.get("fails") or one.get("unsettled")}


def measure_cost(scratch: Path) -> None:
    for rows, duration in (512, "3s"), (512, "30s"), (2048, "3s"):
        (scratch / "step.mlir").write_text(PRODUCT.replace("$X", f"tensor<{rows}x1024xf32>"))
        report, peak = check(f"--program={scratch}/step.mlir", "--device=0", "--duration", duration)
        by_name = {one["name"]: one for one in report["checks"]}
        share = by_name["program_results"]["checking_share"]
        step = by_name["program_speed"]["value"] / 1e6
        print(f"{step:.1f} ms a step for {duration}: {share:.1%} on checking, {peak:.0f} MiB")


def measure_fleet(scratch: Path) -> None:
    wrong, slow = {"n7", "n300", "n999"}, {"n42", "n555"}
    names = [f"n{i}" for i in range(1000)]
    reports = (
        fleet_report(name, i % 2, name in wrong, 1.2 if name in slow else 1)
        for i, name in enumerate(names)
    )
    found, seconds, _ = bad_hosts(save(scratch, reports))
    bad = wrong | slow
    print(f"{len(found & bad)} of 5 named, and {len(found - bad)} others, in {seconds:.1f} s")


def main(what: str, runs: str = "20") -> None:
    if what == "faults":
        for fault in "flip", "wrong", "slow":
            right = sum(blamed(f"{fault}@{i % 3}") == {i % 3} for i in range(int(runs)))
            print(f"{fault}: pinned on its device {right} times of {runs}", flush=True)
    elif what == "sound":
        print(f"{sum(not blamed('') for _ in range(int(runs)))} of {runs} passed")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            {"cost": measure_cost, "fleet": measure_fleet}[what](Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])

#!/usr/bin/env python3
"""Measures the host's transfer paths against their targets: shares of a raw copy at 64 MiB.

A target is missed when the whole interval lies below it. Exits with 1 if any is.
"""

import json
import subprocess
import sys
from pathlib import Path

TARGETS = {"memcpy": 0.95, "literal": 0.90}
PAIRS = 100


def main() -> int:
    # At this size a repetition of a millisecond is one turn.
    bench = f"bench transfer --platform host --set bytes=64MiB --repetitions {PAIRS} --min-time 1ms"
    command = [str(Path(__file__).with_name("xla-dev")), *bench.split(), "--out", "-"]
    run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if run.returncode != 0:
        return run.returncode

    summaries = {summary["name"]: summary for summary in json.loads(run.stdout)["summaries"]}
    missed = False
    for path, target in TARGETS.items():
        for direction in ("h2d", "d2h"):
            name = f"transfer/path:{path}/direction:{direction}/memory:pageable/shape:array"
            share = summaries[f"{name}/bytes:{64 << 20}"]
            misses = share["high"] < target
            missed |= misses
            measured = "{ratio:6.1%} ({low:.1%}-{high:.1%}) over {pairs} pairs".format(**share)
            verdict = "MISSED" if misses else "met"
            print(f"{path:8}{direction}  {measured}, target {target:.0%}: {verdict}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

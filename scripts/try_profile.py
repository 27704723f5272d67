#!/usr/bin/env python3
"""A step of validate-gpu: profiles this very file, which recompiles and then multiplies matrices.

Usage: try_profile.py XLA_DEV REPORT. Exits with 1 unless the report has that loss and the product.
"""

import json
import subprocess
import sys
from pathlib import Path


def lose_time() -> None:
    import jax

    step = jax.jit(lambda x: jax.numpy.tanh(x @ x.T) @ x)
    for rows in [*range(1000, 1008), *[1000] * 50]:
        result = step(jax.numpy.ones((rows, 512)))
    result.block_until_ready()


def check(tool: str, path: str) -> None:
    subprocess.run([tool, "profile", "--out", path, "--", sys.executable, __file__], check=True)
    report = json.loads(Path(path).read_text())
    if "recompile" not in [one["cause"] for one in report["findings"]]:
        sys.exit("the recompilations were not found")
    if not any(one.get("flops") and one["line"] for one in report["operations"]):
        sys.exit("no operation has both its arithmetic and its line")
    if report["not_looked_for"]:
        sys.exit("some causes could not be looked for")


if __name__ == "__main__":
    if sys.argv[1:]:
        check(*sys.argv[1:])
    else:
        lose_time()

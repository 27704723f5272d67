#!/usr/bin/env python3
"""Measures bisect and the explanations against their targets. docs/validation.md has the results.

Usage: measure_bisect.py planted|same-commits|same-profiles [RUNS]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("XLA_DEV_BUILD", ROOT / "build"))
PYTHON = ROOT / "build/jax-newest/bin/python"

# A line "FAST || SLOW  # CAUSE" is one planted regression, in the function that it names.
LIBRARY = """
import json, jax, jax.numpy as jnp, numpy as np
from jax import lax
TOKENS = jnp.arange(256) % 50
VOCABULARY = np.random.default_rng(0).normal(size=(4000, 128)).astype("f4")
EMBEDDINGS = jnp.asarray(VOCABULARY)
SIGNAL = jnp.sin(jnp.arange(2048.0))
SPD = jnp.eye(192) * 4 + 0.01
LAYERS = {f"layer{i}": jnp.ones(8) for i in range(200)}
PACKED = jnp.ones((200, 8))
SETTINGS = {f"key{i}": list(range(20)) for i in range(200)}
def norm(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-6)
jitted_norm = jax.jit(norm)
lookup = jax.jit(lambda table, tokens: table[tokens])
decay = jax.jit(lambda weights: jax.tree.map(lambda w: w * 0.99, weights))
cumulate = jax.jit(lambda x: lax.scan(lambda c, v: (c + v, c), 0.0, x)[0])
halve = jax.jit(lambda x: x / 2)

def scan_body():
    return cumulate(SIGNAL) || return lax.scan(lambda c, v: (c + v, c), 0.0, SIGNAL)[0]  # recompile
def new_wrapper():
    return jitted_norm(SIGNAL) || return jax.jit(lambda x: norm(x))(SIGNAL)  # recompile
def unjitted_update():
    return decay(LAYERS) || return jax.tree.map(lambda w: w * 0.99, LAYERS)  # eager
def table_on_host():
    return lookup(EMBEDDINGS, TOKENS) || return lookup(VOCABULARY[::-1], TOKENS)  # transfer
def serialised_settings():
    key = len(SETTINGS) || key = hash(json.dumps(SETTINGS, sort_keys=True))  # host_code
    return halve(SIGNAL), key
def checked_on_host():
    sound = VOCABULARY.ndim == 2 || sound = np.isfinite(VOCABULARY.astype("f8")).all()  # host_code
    return halve(SIGNAL), sound
def many_leaves():
    return decay(PACKED) || return decay(LAYERS)  # call_overhead
@jax.jit
def gather(table, tokens):
    rows = table[tokens] || rows = jax.nn.one_hot(tokens, len(table)) @ table  # slow_op
    return norm(rows)
def one_hot():
    return gather(EMBEDDINGS, TOKENS)
@jax.jit
def running(x):
    sums = x + x[::-1] || sums = jnp.tril(jnp.outer(x, x)).sum(1)  # slow_op
    return jnp.tanh(sums)
def quadratic():
    return running(SIGNAL)
@jax.jit
def precondition(matrix):
    inverse = jnp.diag(1 / jnp.diag(matrix)) || inverse = jnp.linalg.inv(matrix)  # slow_op
    return inverse.sum(0)
def full_inverse():
    return precondition(SPD)
"""


def git(folder: Path, *words: str) -> None:
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)


def commit(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "--message=A change")


def xla_dev(folder: Path, command: str, *words: str) -> tuple[int, Any]:
    line = [str(BUILD / "xla-dev"), command, "--out=-", *words]
    run = subprocess.run(line, cwd=folder, capture_output=True, check=False)
    return run.returncode, json.loads(run.stdout)


def measure_planted(folder: Path) -> None:
    lines = LIBRARY.splitlines()
    planted = [(line.split("# ")[-1], n) for n, line in enumerate(lines, 1) if " || " in line]
    names = [line[4:-3] for line in lines if line.endswith("():")]
    suite = "".join(f"def test_{name}(benchmark): benchmark(library.{name})\n" for name in names)
    fast = [line.partition(" || ")[0] for line in lines]
    slow = ["    " + line.partition(" || ")[2] if " || " in line else line for line in lines]
    commit(folder, {"library.py": "\n".join(fast), "test_speed.py": "import library\n" + suite})
    commit(folder, {"library.py": "\n".join(slow)})
    run = f"--run={PYTHON} -m pytest -p no:cacheprovider"
    _, report = xla_dev(folder, "gate", "--base-ref=HEAD~", "--harness=pytest", run)
    verdicts = {one["name"].split("::test_")[1]: one for one in report["comparisons"]}
    right = 0
    for name, expected in zip(names, planted):
        first = (verdicts[name].get("explanation") or [{}])[0]
        right += (is_right := (first.get("cause"), first.get("line")) == expected)
        print("right" if is_right else f"WRONG, not {expected}", name, first.get("text"))
    print(f"the first reason is right for {right} of {len(names)}")


def measure_same_commits(folder: Path, runs: int) -> None:
    for _ in range(8):
        commit(folder, {})
    words = ["--commits=HEAD~7..HEAD", f"--build=cp {BUILD}/tests/planted .", "--run=./planted"]
    ends = [xla_dev(folder, "bisect", *words, "--filter=compute") for _ in range(runs)]
    print(f"no step in {sum(not report['steps'] for _, report in ends)} of {runs} bisections")
    print(f"status 0 in {sum(status == 0 for status, _ in ends)}")


def measure_same_profiles(folder: Path, runs: int) -> None:
    fast = "\n".join(line.partition(" || ")[0] for line in LIBRARY.splitlines())
    loop = "\nfor _ in range(300):\n    jax.block_until_ready([one_hot(), unjitted_update()])"
    (folder / "work.py").write_text(fast + loop)
    for run in range(runs + 1):
        line = [str(BUILD / "xla-dev"), "profile", f"--out={run}.json", str(PYTHON), "work.py"]
        subprocess.run(line, cwd=folder, check=True, capture_output=True)
    pairs = (xla_dev(folder, "compare", f"{run}.json", f"{run + 1}.json") for run in range(runs))
    quiet = sum(not report.get("explanation") for _, report in pairs)
    print(f"no explanation in {quiet} of {runs} comparisons")


def main(what: str, runs: str = "100") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        git(Path(scratch), "init")
        if what == "planted":
            measure_planted(Path(scratch))
        elif what == "same-commits":
            measure_same_commits(Path(scratch), int(runs))
        else:
            measure_same_profiles(Path(scratch), int(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""gate --harness pytest times asynchronous work whole."""

import sys

import pytest
from comparing import gate
from plugins import JAX_BIN, needs_jax

# BASE cannot run anything, so each test runs once in NEW, and the report has that time.
SKIP_IN_BASE = """
import os, pytest
pytestmark = pytest.mark.skipif(os.environ["SIDE"] == "base", reason="BASE")
"""

ASYNCHRONOUS = """
import asyncio, concurrent.futures, time
POOL = concurrent.futures.ThreadPoolExecutor()

async def nap():
    await asyncio.sleep(0.02)
    return 7

class Array:
    def block_until_ready(self):
        time.sleep(0.02)

def test_coroutine(benchmark): assert benchmark(nap) == 7
def test_future(benchmark): benchmark(POOL.submit, time.sleep, 0.02)
def test_nested(benchmark): benchmark(lambda: {"state": [Array()]})
def test_pedantic(benchmark): assert benchmark.pedantic(nap, rounds=2, warmup_rounds=0) == 7
def test_dropped(benchmark): benchmark(lambda: nap() and None)
def test_generator(benchmark): benchmark(lambda: (time.sleep(1) for _ in "a"))

def test_cold(benchmark):
    naps = [0.02]
    benchmark.pedantic(lambda: time.sleep(naps.pop()))
"""

JAX = """
import jax, numpy
X = jax.device_put(numpy.full((256, 256), 1 / 256, "f4"))
step = jax.jit(lambda x: jax.lax.fori_loop(0, 100, lambda _, y: x @ y, x))

def test_waits(benchmark): benchmark.pedantic(lambda: step(X).block_until_ready(), rounds=5)
def test_returns(benchmark): benchmark.pedantic(step, (X,), rounds=5)
def test_drops(benchmark): benchmark.pedantic(lambda: [step(X)] and None, rounds=5)
def test_compiles(benchmark): benchmark.pedantic(jax.jit(lambda x: x[0, 0]), (X,))
def test_cold(benchmark): benchmark.pedantic(jax.jit(lambda x: x[0, 1]), (X,), warmup_rounds=0)
def test_python(benchmark): benchmark.pedantic(int, rounds=5)
"""


def run_once(tool, suite, python=sys.executable, status=1, **options):
    (tool.folder / "test_it.py").write_text(SKIP_IN_BASE + suite)
    base, new = (f"env SIDE={side} {python} -m pytest" for side in ("base", "new"))
    report = gate(tool, "--harness=pytest", "--base", base, "--new", new, status=status, **options)
    return {entry["name"].split("::test_")[1]: entry for entry in report["comparisons"]}


def test_results_are_waited_for_and_work_that_never_ran_fails(tool):
    entries = run_once(tool, ASYNCHRONOUS)
    for name in ("coroutine", "future", "nested", "pedantic", "cold"):
        assert entries[name]["new"] >= 20e6, name
    assert "never awaited" in entries["dropped"]["message"]
    assert "generator" in entries["generator"]["message"]


@needs_jax
@pytest.mark.parametrize("release", ["oldest", "newest"])
def test_jax_is_timed_whole_even_if_its_results_are_dropped(tool, release):
    entries = run_once(tool, JAX, JAX_BIN[release] / "python", status=2)
    whole = entries["waits"]["new"]
    assert min(entries["returns"]["new"], entries["drops"]["new"]) > whole / 10
    assert entries["compiles"]["new"] < entries["cold"]["new"] / 2
    assert entries["python"]["new"] < whole / 100


def test_a_projects_coverage_and_comparisons_do_not_fail_the_run(tool):
    (tool.folder / "unused.py").write_text("a = 1")
    flags = "--cov=. --cov-fail-under=100 --benchmark-compare --benchmark-compare-fail=min:1%"
    (tool.folder / "pytest.ini").write_text(f"[pytest]\naddopts = {flags}\n")
    suite = "import sys\ndef test_a(benchmark): assert not benchmark(sys.gettrace)"
    assert run_once(tool, suite, status=2)["a"]["verdict"] == "new"
    assert not (tool.folder / ".coverage").exists()

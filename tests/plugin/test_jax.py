"""The user's own JAX as an engine: how it is chosen, what it runs, and what a fault in it costs."""

import json
import re
import subprocess

import numpy as np
import pytest
from conftest import ROOT, errors, fake_environment, module, repetitions
from plugins import JAX_BIN, PluginTool, doubling, jax_version, needs_jax, needs_plugin, squeezed

pytestmark = needs_jax


@pytest.fixture(params=JAX_BIN)
def each(tmp_path, request):
    return PluginTool(tmp_path, request.param)


@pytest.fixture
def tool(tmp_path):
    return PluginTool(tmp_path, "newest")


def at_start_up(tool, code):
    """Variables with which each Python runs this code first."""
    (tool.folder / "site").mkdir()
    (tool.folder / "site/sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(tool.folder / "site")}


@needs_plugin
def test_jax_is_the_default_and_every_output_names_it(tool):
    step, newest = tool.save("step"), f"jaxlib {jax_version('newest')}"
    assert f"compiled by {newest}" in tool.run("run", step).stdout
    said = tool.run("bench hlo --repetitions 1 --out r.json --out r.html --program", step).stdout
    report = json.loads((tool.folder / "r.json").read_text())
    assert report["benchmarks"][0]["params"]["compiler"] == newest
    assert newest in said and newest in (tool.folder / "r.html").read_text()

    oldest = tool.run("run --python", JAX_BIN["oldest"] / "python", step).stdout
    assert f"compiled by jaxlib {jax_version('oldest')}" in oldest
    assert "plug-in" in tool.run("run --plugin cpu", step).stdout
    assert "plug-in" in tool.run("run", step, jax="").stdout
    assert "compiled for host:0" in tool.run("run --platform host", module("t1_add")).stdout
    assert "--platform" in tool.run("run", module("t1_add"), jax="", status=2).stderr


def test_a_python_that_will_not_do_is_an_error_and_no_other_takes_its_place(tool):
    step = tool.save("step")
    assert "no program" in tool.run("run --python absent", step, status=2).stderr
    assert "pip install jax" in tool.run("run --python .bin/python3", step, status=4).stderr
    variables = at_start_up(tool, "import jax; jax.__version__ = '0.6.1'")
    assert "0.6.2 or later" in tool.run("run", step, variables=variables, status=4).stderr
    (tool.folder / "site/sitecustomize.py").write_text(
        "from jax._src import compiler; del compiler.get_compile_options"
    )
    error = tool.run("run", step, variables=variables, status=2).stderr
    assert "lacks something that xla-dev needs" in error
    assert not list(tool.folder.glob("*.npy"))


def test_a_jax_that_does_not_see_the_gpu_runs_on_the_cpu_only_if_told_to(tool):
    variables = {name: fake_environment()[name] for name in ("LD_LIBRARY_PATH", "FAKE_CUDA")}
    step = tool.save("step")
    for line in ("run", "bench --program"):
        error = tool.run(line, step, variables=variables, status=4).stderr
        assert "cuda" in error and "--platform host" in error
    tool.run("run --platform host", step, variables=variables)


@pytest.mark.parametrize(
    ("fault", "cause"), [("os.abort()", "signal 6"), ("signal.pause()", "timed out")]
)
def test_a_crash_or_a_hang_in_jax_costs_one_case(tool, fault, cause):
    variables = at_start_up(
        tool,
        f"""
import os, signal, jax
put = jax.device_put
jax.device_put = lambda x, *more: {fault} if getattr(x, "size", 0) == 4444 else put(x, *more)
""",
    )
    line = "transfer --python python3 --set direction=h2d --set bytes=4444,4k --set arrays=1"
    report = tool.once(line, "--timeout=4s", variables=variables, status=1)
    assert [cause in row.get("error_message", "") for row in report["benchmarks"]] == [
        row["params"]["bytes"] == 4444 for row in report["benchmarks"]
    ]
    assert len(report["benchmarks"]) == 2


def test_the_four_questions_are_asked_of_jax_and_the_default_run_says_that_it_is_not(each):
    report = each.report("--python python3 --quick --set bytes=64KiB --set upload=64KiB")
    assert not errors(report)
    assert {row["params"]["runtime"] for row in report["benchmarks"]} == {"jax"}
    answered = {one["scenario"] for one in report["findings"] if one["runtime"] == "jax"}
    assert answered == {"transfer", "streams", "dispatch", "launch"}
    assert repetitions(report, alignment=64, copied="no")
    assert repetitions(report, alignment=16, copied="yes")
    # No machine compiles in under a millisecond, so each of these really did.
    assert min(row["real_time"] for row in repetitions(report, cache="miss")) > 1e6
    own = squeezed(each.run("bench dispatch --repetitions 1 --min-time 1ms").stdout)
    assert re.search("own runtime.*JAX.*--python", own.partition("•")[0])


def test_flags_are_those_that_this_jax_takes(each):
    step = each.save("step")
    sets = ["xla_disable_hlo_passes=[fusion,algsimp]", "optimization_level=O1"]
    report = each.once("hlo --program", step, *(f"--set={one}" for one in sets))
    assert not errors(report) and len(report["benchmarks"]) == 2
    assert repetitions(report, xla_disable_hlo_passes="fusion,algsimp", optimization_level="O1")
    for setting in ("xla_no_such_flag=1", "xla_cpu_max_isa=banana", "optimization_level=O9"):
        error = each.run("bench --program", step, "--set", setting, status=2).stderr
        assert setting in error


def test_a_trace_names_the_operations(each):
    each.run("run --trace t.json", ROOT / "tests/data/programs/train")
    names = [one["name"] for one in json.loads((each.folder / "t.json").read_text())["traceEvents"]]
    assert any("dot" in name or "fusion" in name for name in names)


SCRIPT = """
noise = jax.random.normal(jax.random.key(1), (100, 100))

def step(state, unused, x, key, rate):
    keep = jax.random.bernoulli(key, 0.9, x.shape)
    x = jnp.where(keep, x, 0) + jax.random.normal(key, x.shape)
    factor = jnp.linalg.cholesky(x @ x.T + 100 * jnp.eye(4))
    return {"w": state["w"] - rate * (noise @ x.T @ factor), "n": state["n"] + 1}

state = {"w": jnp.ones((100, 4)), "n": 3}
save("step", step, state, jnp.ones(2), jnp.ones((4, 100)), jax.random.key(0), 0.1, donate_argnums=0)
assert not state["w"].is_deleted()
open("logs.mlir", "w").write(jax.jit(lambda x: jax.debug.print("{}", x)).lower(1.0).as_text())
"""


def test_the_manual_saves_a_step_with_its_inputs_and_source_lines(each):
    page = (ROOT / "docs/reference/programs.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (each.folder / "train.py").write_text(next(one for one in blocks if "def save" in one) + SCRIPT)
    subprocess.run([JAX_BIN[each.jax] / "python", "train.py"], cwd=each.folder, check=True)
    assert "train.py" in (each.folder / "step/program.mlir").read_text()

    assert "agree with those in its folder" in each.run("run step").stdout
    assert np.load(each.folder / "out0.npy") == 4
    row = each.once("hlo --program step")["benchmarks"][0]
    assert (row["verified"], row["params"]["inputs"]) == (True, "files")
    assert "calls back into Python" in each.run("run logs.mlir", status=2).stderr
    assert "Python script" in each.run("run train.py", status=2).stderr


def test_state_may_live_in_the_hosts_memory(tool):
    pinned = '{mhlo.memory_kind = "pinned_host"'
    text = doubling().replace(
        ">) -> tensor<1000xf32>", f"> {pinned}}}) -> (tensor<1000xf32> {pinned}}})"
    )
    report = tool.once("donation --program", tool.save("offloaded", text))
    assert not errors(report) and repetitions(report, state="carried")

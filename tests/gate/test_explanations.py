"""Why it became slower, in gate, compare, bench and bisect, on real JAX."""

import json
import subprocess

import pytest
from comparing import SCRIPTED, flat
from conftest import parse_report
from plugins import JAX_BIN, needs_jax
from profile_cases import CASES, marked_lines
from profiler import Profiler
from projects import project as project
from projects import times

PYTHON = JAX_BIN["newest"] / "python"

# Each function's slow form takes the place of its line with the same comment.
LIBRARY = """
import jax, jax.numpy as jnp, numpy as np
X, TABLE = jnp.ones((64, 512)), np.ones((512, 512))
def scale(x):
    return jnp.tanh(x) * 2 + 1
scaled, summed = jax.jit(scale), jax.jit(lambda table: table[0].sum())
ON_DEVICE = jax.device_put(TABLE)

def recompile():
    return scaled(X)  # recompile
def eager():
    return scaled(X)  # eager
def transfer():
    return summed(ON_DEVICE)  # transfer
def host_code():
    rows = np.ones(8)  # host_code
    return scaled(X), rows
@jax.jit
def best(x):
    return scale(x).max(1)  # slow_op
def slow_op():
    return best(X)
"""
SLOW = {
    "recompile": "return jax.jit(lambda x: scale(x))(X)",
    "eager": "return [X[0, i] + 1 for i in range(20)]",
    "transfer": "return summed(TABLE)",
    "host_code": "rows = max(str(i) for i in range(20000))",
    "slow_op": "return jnp.sort(scale(x))[:, -1]",
}
SUITE = "import library\n" + "".join(
    f"def test_{cause}(benchmark): benchmark(library.{cause})\n" for cause in SLOW
)


def change_library(project, causes):
    project.repository.git("switch", "main")
    project.repository.commit({"library.py": LIBRARY, "test_speed.py": SUITE})
    project.repository.git("switch", "-C", "change")
    lines = ["# Every line moves.", *LIBRARY.splitlines()]
    places = {cause: [x.endswith(f"# {cause}") for x in lines].index(True) for cause in causes}
    for cause, index in places.items():
        lines[index] = "    " + SLOW[cause]
    project.repository.commit({"library.py": "\n".join(lines)})
    return {cause: index + 1 for cause, index in places.items()}


def gate(project, *more, status=1):
    run = f"{PYTHON} -m pytest -p no:cacheprovider"
    words = ["--base-ref=main", "--harness=pytest", "--run", run, *more]
    report = parse_report(project.run("gate --out -", *words, status=status).stdout)
    return {one["name"].split("::test_")[1]: one for one in report["comparisons"]}


@needs_jax
def test_the_gate_names_each_regressions_cause_and_line(project):
    lines = change_library(project, SLOW)
    verdicts = gate(project, "--per-process=5", "--repetitions=2", "--out=../comment.md")
    for cause, line in lines.items():
        first = verdicts[cause]["explanation"][0]
        assert (first["cause"], first["file"], first["line"]) == (cause, "library.py", line)
    assert verdicts["recompile"]["pairs"] == 1
    assert "compiles again at every call" in verdicts["recompile"]["message"]
    assert f"library.py:{lines['slow_op']}" in (project.folder.parent / "comment.md").read_text()


@needs_jax
def test_exact_figures_are_decided_by_one_run(project):
    change_library(project, ["recompile", "slow_op"])
    metrics = {"eager": "compilations", "slow_op": "flops", "transfer": "peak_memory"}
    rules = [{"match": name, "metric": metric} for name, metric in metrics.items()]
    (project.folder.parent / "policy.json").write_text(json.dumps({"rules": rules}))
    verdicts = gate(project, "--policy=../policy.json", "--filter=eager|slow_op|transfer")
    assert {name: (one["verdict"], one["pairs"]) for name, one in verdicts.items()} == {
        "slow_op": ("regressed", 1),
        "eager": ("pass", 1),
        "transfer": ("pass", 1),
    }
    assert verdicts["eager"]["new"] == 1
    assert 4 * 512 * 512 < verdicts["transfer"]["new"] < 4 * 512 * 514  # The table, and one row.


@needs_jax
@pytest.mark.parametrize("release", JAX_BIN)
def test_a_commands_every_call_is_counted(tmp_path, release):
    profiler = Profiler(tmp_path, release)
    script = profiler.write("""
        x = np.ones((8, 8), "f4")
        step = jax.jit(jnp.matmul)
        ahead = step.lower(x, x).compile()
        for _ in range(int(sys.argv[1])):
            step(x, x), ahead(x, x)
    """)
    (tmp_path / "policy.json").write_text('{"metric": "flops"}')
    base, new = (f"{profiler.python} {script} {calls}" for calls in (10, 11))
    line = "gate --harness command --policy policy.json --out -"
    report = parse_report(profiler.run(line, "--base", base, "--new", new, status=1).stdout)
    (verdict,) = report["comparisons"]
    assert (verdict["base"], verdict["new"]) == (20 * 2 * 8**3, 22 * 2 * 8**3)


def test_the_gate_lists_the_changed_files_of_any_other_program(project):
    project.repository.commit({**times(a=150, b=100), "added.cc": ""})
    words = ["--base-ref=main", "--run", f"{SCRIPTED} times.json", "--out=../r.json"]
    assert "times.json, added.cc" in flat(project.run("gate", *words, status=1).stdout)


@needs_jax
def test_compare_explains_two_profiles_and_nothing_of_equal_ones(tmp_path):
    profiler = Profiler(tmp_path)
    for mode in ("healthy", "faulty"):
        profiler.watch(CASES, "recompile_shape", mode, flags=f"--out {mode}.json")

    def explanation(*names, status=0):
        result = profiler.run("compare --out -", *names, status=status)
        return parse_report(result.stdout)["explanation"]

    first = explanation("healthy.json", "faulty.json", status=3)[0]
    assert first["cause"] == "recompile" and first["line"] in marked_lines()["recompile_shape"]
    assert explanation("faulty.json", "r.json") == explanation("faulty.json", "healthy.json") == []
    profiler.run("compare healthy.json faulty.json --threshold 20%", status=1)


SAVE = """
    SECRET = np.full(256, 1234.5678, "f4") + np.arange(256, dtype="f4")
    def step(x, sorts):
        y = jnp.tanh(x) + SECRET
        return jnp.sort(y) if sorts else y
    for name, sorts in ("quick", False), ("slow", True):
        lowered = jax.jit(step, static_argnums=1).lower(jnp.ones((256, 256)), sorts)
        open(f"{name}.mlir", "w").write(lowered.as_text(debug_info=True))
"""


@needs_jax
def test_bench_explains_two_programs_and_lets_two_pythons_take_turns(tmp_path):
    profiler = Profiler(tmp_path, "oldest")
    subprocess.run([profiler.python, profiler.write(SAVE)], cwd=tmp_path, check=True)
    report = profiler.report(
        "hlo --repetitions 4 --program quick.mlir --program slow.mlir --python", PYTHON
    )
    first = report["explanation"][0]
    assert (first["cause"], first["line"]) == ("slow_op", profiler.line_of("jnp.sort"))
    report = profiler.report("--program quick.mlir --python", profiler.python, "--python", PYTHON)
    rows = {row["run_name"]: row["params"]["compiler"] for row in report["benchmarks"]}
    assert [name.split("/")[-1] for name in rows] == ["python:1", "python:2"]
    assert len(set(rows.values())) == 2 and "explanation" in report
    assert [
        one["pairs"] for one in report["findings"] if one["values"].get("cause") == "engines"
    ] == [2]


@needs_jax
def test_tuning_measures_only_its_finalists_again(tmp_path):
    profiler = Profiler(tmp_path)
    subprocess.run([PYTHON, profiler.write(SAVE)], cwd=tmp_path, check=True)
    report = profiler.report("--tune --program quick.mlir --python", PYTHON)
    assert 2 <= len(report["summaries"]) <= 3
    assert any("flags" in one["values"] for one in report["findings"])
    assert any(one["values"].get("cause") == "tuning" for one in report["notes"])


@needs_jax
def test_a_step_between_releases_is_explained_and_its_bug_report_has_no_data(tmp_path):
    profiler = Profiler(tmp_path)
    script = profiler.write("""
        SECRET = np.full(256, 1234.5678, "f4") + np.arange(256, dtype="f4")
        step = jax.jit(lambda x: jnp.tanh(x) + SECRET + jnp.sum(np.array([98765.0, 2.0])))
        step(jnp.ones((64, 256)))
        time.sleep(0 if jax.__version__.startswith("0.6") else 1)
    """)
    pythons = [f"--python={folder}/python" for folder in JAX_BIN.values()]
    result = profiler.run("bisect --out - --save bug", *pythons, "--", PYTHON, script, status=1)
    (step,) = parse_report(result.stdout)["steps"]
    first = step["explanation"][0]
    assert (first["cause"], first["line"]) == ("host_code", profiler.line_of("time.sleep"))
    everything = "".join(path.read_text() for path in (tmp_path / "bug").iterdir())
    assert not any(text in everything for text in ("0x", "9.8765", "1234", str(tmp_path)))
    assert "tensor<64x256xf32>" in (tmp_path / "bug/README.md").read_text()
    for folder in JAX_BIN.values():
        assert b" ms" in subprocess.check_output([folder / "python", tmp_path / "bug/reproduce.py"])

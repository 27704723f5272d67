"""Programs that real JAX saved, under real XLA."""

import functools
import json
import shutil
import subprocess

import numpy as np
import pytest
from conftest import ROOT, SHARED, errors, module, needs_shared, repetitions
from plugins import JAX_BIN, PluginTool, jax_version, needs_jax, needs_plugin, squeezed

pytestmark = [needs_plugin, needs_jax]
FORMS = ["mlir", "mlirbc", "hlo", "pb", "jaxexport"]


@pytest.fixture
def tool(tmp_path):
    return PluginTool(tmp_path)


@pytest.fixture(scope="module")
def saved_by(tmp_path_factory):
    @functools.cache
    def save(release):
        folder = tmp_path_factory.mktemp(release)
        script = ROOT / "tests/plugin/make_programs.py"
        subprocess.run([JAX_BIN[release] / "python", script, folder], check=True)
        return folder

    return save


@pytest.fixture
def saved(saved_by):
    """By the release whose programs the plug-in can read."""
    return saved_by("oldest")


def programs(folder, names):
    return [f"--program={folder / name}" for name in names]


def by_module(report):
    return {row["params"]["module"]: row for row in report["benchmarks"]}


@pytest.mark.parametrize("engine", ["plug-in", *JAX_BIN])
def test_every_form_gives_the_results_of_jax_on_its_number_of_devices(tool, saved_by, engine):
    release = "oldest" if engine == "plug-in" else engine
    saved = saved_by(release)
    names = [f"{name}.{form}" for name in ("train", "sharded", "hinted") for form in FORMS]
    names += [
        f"{name}.mlir"
        for name in ("reshaped", "types", "column_input", "column_result", "empty", "nan")
    ]
    if engine != "plug-in":
        # The oldest release's HLO text leaves out the attributes of a call to LAPACK.
        names += [f"lapack.{form}" for form in FORMS if (form, engine) != ("hlo", "oldest")]
    line = "hlo --plugin cpu" if engine == "plug-in" else "hlo"
    report = tool.once(line, *programs(saved, [*names, "unused.jaxexport", "loop.pb"]), jax=release)
    rows = by_module(report)
    assert not errors(report) and len(rows) == len(names) + 2
    for name, row in rows.items():
        assert (row["verified"], row["params"]["checked_against"]) == (True, "files")
        assert row["params"]["devices"] == (
            8 if name.startswith(("sharded", "hinted", "reshaped")) else 1
        )
        assert row["params"]["state_arrays"] == name.startswith("train")
        assert ("plug-in" if engine == "plug-in" else jax_version(engine)) in row["params"][
            "compiler"
        ]

    row = rows["train.mlir"]
    for figure in ("compile_ns", "first_run_ns", "queued_ns", "peak_memory_bytes"):
        assert row[figure] > 0
    assert row["params"]["flops"] >= 2 * 2 * 16 * 8 * 4
    assert 0 < row["share_of_peak_flops"] < 1 and row["bytes_per_second"] > 0
    # XLA counts a loop's body once, which would make its rate a thousand times too low.
    assert "flops_per_second" not in rows["loop.pb"]


@pytest.mark.parametrize("jax", ["", "oldest"])
def test_run_writes_whole_arrays_of_every_type(tool, saved, jax):
    for name in ("sharded.mlirbc", "types.mlir"):
        result = tool.run(f"run --output-dir {name}", saved / name, jax=jax)
        assert "agree with those in its folder" in result.stdout
        for expected in (saved / name / f"out{number}.npy" for number in range(3)):
            want, got = np.load(expected), np.load(tool.folder / name / expected.name)
            assert (got.shape, got.dtype) == (want.shape, want.dtype)
            if want.dtype.kind == "V":
                assert got.tobytes() == want.tobytes()
            else:
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


def test_a_result_that_differs_from_the_folder_fails_however_small_it_is(tool, saved):
    shutil.copytree(saved / "train.mlir", tool.folder / "case")
    weights = np.load(tool.folder / "case/out0.npy")
    weights[3, 1] += 0.002
    np.save(tool.folder / "case/out0.npy", weights)
    assert "result 0 differs" in tool.run("run case", status=1).stderr
    report = tool.once("--program case", status=1)
    assert len(errors(report)) == len(report["benchmarks"]) > 1
    tool.run("run case --output-dir case", status=2)
    assert np.load(tool.folder / "case/out0.npy")[3, 1] == weights[3, 1]


def test_a_flag_that_changes_the_results_is_a_failure_and_not_the_fastest(tool, saved):
    line = "--set xla_cpu_enable_fast_min_max=true,false --program"
    report = tool.report(line, saved / "nan.mlir", status=1)
    assert list(errors(report)) == ["hlo/module:nan.mlir/xla_cpu_enable_fast_min_max:true"]
    assert all("=true" not in finding["text"] for finding in report["findings"])


def test_a_dump_gives_its_one_substantial_program_or_lists_them(tool, saved):
    assert "jit_train: compiled" in tool.run("run", saved / "proto_dump").stdout
    for name, jax in (("proto_dump", ""), ("text_dump", "oldest")):
        shutil.copytree(saved / name, tool.folder / name, ignore=lambda *_: ["module.mlir"])
        result = tool.run(f"run {name}", jax=jax)
        assert "jit_train: compiled" in result.stdout
        assert "has 2 programs" in result.stderr
    assert ".as_text())" in tool.run("run text_dump", status=2).stderr
    in_both_forms = list((saved / "proto_dump").glob("*train.cpu_after_optimizations.*[bt]"))
    assert {path.suffix for path in in_both_forms} == {".pb", ".txt"}
    for optimised in in_both_forms:
        error = tool.run("run --plugin cpu", optimised, jax="oldest", status=2).stderr
        assert "already optimised" in error

    assert list(by_module(tool.once("hlo --program proto_dump"))) == ["jit_train"]
    (program,) = (tool.folder / "proto_dump").glob("*train.before_optimizations.hlo.pb")
    shutil.copy(program, program.with_name("module_0099.jit_init.before_optimizations.hlo.pb"))
    error = tool.run("bench --program proto_dump", status=2).stderr
    assert program.name in error and "jit_init" in error


def test_what_a_plugin_cannot_run_gets_its_cause(tool, saved):
    assert "LAPACK" in tool.run("run", saved / "lapack.mlir", status=2).stderr
    assert "LAPACK" in tool.run("bench --program", saved / "lapack.pb", status=2).stderr
    assert "symbolic" in tool.run("run", saved / "symbolic", status=2).stderr
    report = tool.once("hlo", *programs(saved, ["lapack.mlir", "nan.mlir"]), status=1)
    assert list(errors(report)) == ["hlo/module:lapack.mlir"]
    assert by_module(report)["nan.mlir"]["real_time"] > 0


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_is_cut_short_is_refused_by_name(tool, saved, form):
    whole = (saved / f"train.{form}/module.{form}").read_bytes()
    for length in (0, 7, len(whole) // 2, len(whole) * 3 // 4):
        (tool.folder / "cut").write_bytes(whole[:length])
        error = tool.run(
            "run cut --plugin cpu", jax="oldest" if form == "hlo" else "", status=2
        ).stderr
        assert error.startswith("xla-dev: cut: ")
    assert not list(tool.folder.glob("*.npy"))


def test_inputs_must_fit_in_number_type_and_shape(tool, saved):
    program = saved / "nan.mlir/module.mlir"
    for name, array in (
        ("f", np.ones(4, "f4")),
        ("i", np.ones(4, "i4")),
        ("m", np.ones((2, 2), "f4")),
    ):
        np.save(tool.folder / name, array)
    for inputs, cause in (
        ("f.npy", "takes 2 inputs, not 1: f32[4], f32[4]"),
        ("f.npy --input i.npy", "input 1 must be f32[4], but 'i.npy' holds s32[4]"),
        ("m.npy --input f.npy", "input 0 must be f32[4], but 'm.npy' holds f32[2,2]"),
    ):
        assert cause in tool.run(f"run --input {inputs}", program, status=2).stderr
    assert cause in tool.run(f"bench --input {inputs} --program", program, status=2).stderr

    shutil.copytree(saved / "nan.mlir", tool.folder / "case")
    (tool.folder / "case/arg0.npy").unlink()
    assert "has arg1.npy, but no arg0.npy" in tool.run("run case", status=2).stderr
    (tool.folder / "case/arg1.npy").unlink()
    assert "no arg0.npy: the program takes 2" in tool.run("run case", status=2).stderr


def test_hlo_text_goes_to_jax_and_compare_keeps_compilers_apart(tool):
    line = f"hlo --hlo a={module('t2_mlp')} --hlo b={module('t1_add')}"
    on_xla, own = (
        tool.report(line, jax="newest"),
        tool.report(f"{line} --platform host", jax="newest"),
    )
    row = repetitions(on_xla)[0]
    assert "jaxlib" in row["params"]["compiler"]
    assert (row["verified"], row["params"]["checked_against"]) == (True, "evaluator")
    assert "ratio" in on_xla["summaries"][1]

    assert {row["params"]["compiler"] for row in own["benchmarks"]} == {"xla-dev"}
    assert ["ratio" in summary for summary in own["summaries"]] == [False, False]
    assert own["findings"] + own["notes"]
    assert all("xla-dev's own" in one["text"] for one in own["findings"] + own["notes"])

    for name, report in (("xla", on_xla), ("own", own)):
        (tool.folder / f"{name}.json").write_text(json.dumps(report))
        tool.run(f"report {name}.json --out {name}.csv")
    for pair in ("xla.json own.json", "own.json xla.json", "own.csv xla.csv"):
        said = tool.run(f"compare {pair} --threshold 100000%", status=3).stdout
        assert "different compilers" in squeezed(said)
    error = tool.run("bench --program", module("t1_add"), status=2).stderr
    assert "no jaxlib" in error and ".as_text())" in error


@pytest.mark.parametrize("jax", ["", *JAX_BIN])
def test_state_stays_on_the_device_in_a_pipeline(tool, saved, jax):
    tool.jax = jax
    report = tool.report(
        "streams --set donated=stay,move --set in_flight=3", *programs(saved, ["train.mlir"])
    )
    assert not errors(report)
    for donated, up, down in (("stay", 512, 4), ("move", 640, 132)):
        rows = repetitions(report, donated=donated, upload=up, download=down)
        assert {row["params"]["in_flight"] for row in rows} == {1, 3}
    assert not errors(tool.once("streams --set resident=2", *programs(saved, ["sharded.mlir"])))


def test_a_models_step_gives_the_results_of_jax_and_a_call_to_lapack_fails_alone(tool, saved):
    report = tool.once("hlo", *programs(saved, ["model.mlir", "lapack.mlir"]), status=1)
    assert list(errors(report)) == ["hlo/module:lapack.mlir"]
    row = by_module(report)["model.mlir"]
    assert (row["verified"], row["params"]["checked_against"]) == (True, "files")


@needs_shared
def test_the_shared_programs_give_the_results_of_jax(tool):
    cases = SHARED / "programs/cases"
    report = tool.once("hlo", *programs(cases, sorted(p.name for p in cases.iterdir())), status=1)
    assert list(errors(report)) == ["hlo/module:gp_cholesky"]
    assert sum(row["verified"] for row in report["benchmarks"]) == 15

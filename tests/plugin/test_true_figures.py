"""A verified result was checked, and a timed step did the real work, on every engine."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from conftest import ROOT, errors, repetitions
from plugins import JAX_BIN, PluginTool, doubling, needs_jax, needs_plugin, squeezed

pytestmark = [needs_plugin, needs_jax]


@pytest.fixture(params=["", "newest"], ids=["plug-in", "jax"])
def tool(tmp_path, request):
    return PluginTool(tmp_path, request.param)


@pytest.fixture(scope="module")
def traps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traps")
    script = ROOT / "tests/plugin/make_traps.py"
    subprocess.run([JAX_BIN["oldest"] / "python", script, folder], check=True)
    return folder


def with_inputs(traps, *names):
    return [f"--program={traps / name}" for name in names]


def without_inputs(traps, *names):
    return [f"--program={traps / name / name}.mlir" for name in names]


def by_module(report):
    return {row["params"]["module"]: row for row in report["benchmarks"]}


LISTED = "heaviest_operations"  # Every program on JAX gets this remark.


def causes(report):
    remarks = [one["values"] for one in report["findings"] + report["notes"]]
    return {(one["module"], one["cause"]) for one in remarks if one.get("cause", LISTED) != LISTED}


def test_neither_a_mask_nor_another_results_type_hides_a_wrong_result(tool, traps):
    report = tool.once("hlo", *with_inputs(traps, "masked", "mixed"), status=1)
    assert list(errors(report)) == ["hlo/module:masked", "hlo/module:mixed"]
    assert "result 0 differs" in tool.run("run", traps / "masked", status=1).stderr


def test_a_flag_that_changes_results_beside_a_mask_is_never_recommended(tool, traps):
    line = "bench hlo --repetitions 2 --min-time 1ms --set xla_cpu_enable_fast_math=true"
    with tool.start(line, *with_inputs(traps, "cancels")) as process:
        said = squeezed(process.communicate()[0])
    assert process.returncode in (1, 3) and "is fastest" not in said
    assert "result 0 differs" in said or "cannot be recommended" in said


def test_a_result_that_rounding_decides_is_neither_right_nor_wrong(tool, traps):
    report = tool.once("hlo", *with_inputs(traps, "chaos", "centred"), status=3)
    assert not errors(report) and {row["verified"] for row in report["benchmarks"]} == {False}
    assert "cannot be judged" in tool.run("run", traps / "chaos", status=3).stderr


def test_an_update_is_checked_though_it_is_smaller_than_the_tolerance(tool, traps):
    assert "changes its input in another way" in tool.run("run", traps / "frozen", status=3).stderr


def test_a_narrow_float_may_round_to_its_neighbour(tool, traps):
    assert "agree" in tool.run("run", traps / "fp8").stdout


def test_the_input_to_donate_is_the_one_that_is_updated(tool, traps):
    report = tool.once("donation", *with_inputs(traps, "follows"))
    assert repetitions(report, donated_inputs="input 1 (w)")


def test_a_program_with_xlas_own_generator_is_timed_but_not_verified(tool):
    draw = """%zero = stablehlo.constant dense<0.0> : tensor<f32>
        %one = stablehlo.constant dense<1.0> : tensor<f32>
        %size = stablehlo.constant dense<1000> : tensor<1xi64>
        %u = stablehlo.rng %zero, %one, %size, distribution = UNIFORM
            : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<1000xf32>
        %y = stablehlo.add %x, %u"""
    program = tool.save("draws", doubling().replace("%y = stablehlo.add %x, %x", draw))
    (row,) = tool.once("hlo --program", program)["benchmarks"]
    assert row["real_time"] > 0 and (row["verified"], row["params"]["unjudged"]) == (False, "many")
    report = tool.report("hlo --set xla_cpu_enable_fast_math=true --program", program, status=3)
    assert causes(report) == {("draws", "unjudged_settings")}


def test_state_that_converges_starts_afresh_for_each_step(tool, traps):
    rows = by_module(tool.once("hlo", *with_inputs(traps, "converges", "converges_in_place")))
    assert rows["converges_in_place"]["params"]["state"] == "restarted"
    # With nothing left to do, a step would be a thousand times as fast.
    assert rows["converges_in_place"]["real_time"] > rows["converges"]["real_time"] / 30


def test_a_random_value_that_decides_the_work_is_timed_but_unsettled(tool, traps):
    names = ("trips", "branch", "counted", "lookup")
    report = tool.once("hlo", *without_inputs(traps, *names), status=3)
    assert causes(report) == {
        ("trips", "random_control"),
        ("branch", "random_control"),
        ("lookup", "random_indices"),
    }
    assert len(repetitions(report, inputs="random")) == len(names) and not errors(report)
    assert "(rows) from 5000 rows" in json.dumps(report)
    assert "bytes_per_second" not in by_module(report)["lookup"]

    real = tool.once("hlo", *with_inputs(traps, *names))
    assert not causes(real) and len(repetitions(real, inputs="files")) == len(names)
    for name, contents in (("random", report), ("real", real)):
        (tool.folder / f"{name}.json").write_text(json.dumps(contents))
    said = tool.run("compare real.json random.json --threshold 100000%", status=3).stdout
    assert "different inputs" in squeezed(said)


def test_missing_constants_are_named(tool):
    text = doubling().replace("%x: tensor<1000xf32>", "%x: tensor<1000xf32> {jax.const = true}")
    program = tool.save("closure", text)
    assert "closed over" in tool.run("run", program, status=3).stderr
    report = tool.once("hlo --program", program, status=3)
    assert causes(report) == {("closure", "missing_constants")}
    tool.run("run --input out0.npy --output-dir new", program)


def test_donation_is_tried_and_only_the_batch_moves(tool, traps):
    report = tool.report("", *with_inputs(traps, "train"))
    (finding,) = (one for one in report["findings"] if one["scenario"] == "donation")
    assert finding["values"]["inputs"] == "input 0 (weights)"
    plain, donating = (repetitions(report, donate=word)[0] for word in ("no", "yes"))
    assert donating["verified"] and donating["params"]["state_arrays"] == 1
    assert plain["params"]["state_arrays"] == 0
    moved = {
        (row["params"]["upload"], row["params"]["download"])
        for row in repetitions(report, in_flight=2)
    }
    assert moved == {(8 * 256 * 4, 4)}


def test_an_endless_loop_meets_the_limit_and_the_random_inputs_are_named(tool, traps):
    text = (traps / "converges/converges.mlir").read_text().replace("compare  GT", "compare  NE")
    report = tool.once("hlo --timeout 2s --program", tool.save("endless", text), status=1)
    assert "inputs were random" in errors(report)["hlo/module:endless"]


def test_run_keeps_the_expected_results_of_a_saved_case(tool, traps):
    shutil.copytree(traps / "counted", tool.folder, dirs_exist_ok=True)
    before = (tool.folder / "out0.npy").read_bytes()
    assert "arg0.npy" in tool.run("run counted.mlir", status=2).stderr
    tool.run("run . --input arg0.npy", status=2)
    assert (tool.folder / "out0.npy").read_bytes() == before


def test_run_replaces_all_of_its_outputs_or_none(tool, traps):
    np.save(tool.folder / "out0.npy", np.zeros(1))
    (tool.folder / "out1.npy").symlink_to("/dev/full")
    tool.run("run", traps / "train/train.mlir", status=2)
    assert np.load(tool.folder / "out0.npy").shape == (1,)


def test_text_may_begin_with_an_alias_and_no_report_has_the_home_folder(tool):
    text = "!row = tensor<1000xf32>\n" + doubling().replace("tensor<1000xf32>", "!row")
    program = tool.folder / tool.save("alias", text)
    line = "bench hlo --repetitions 1 --out r.json --out r.html --program"
    tool.run(line, program, variables={"HOME": os.fspath(tool.folder)})
    for name in ("r.json", "r.html"):
        text = (tool.folder / name).read_text()
        assert "~/alias.mlir" in text and str(tool.folder) not in text

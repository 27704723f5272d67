"""check --program, on real XLA with faults by device, and fleet on its reports."""

import json

import numpy as np
import pytest
from checking import check, fleet, limits, named, only, result, with_status
from conftest import FAKE_CUDA, parse_report
from fleets import earlier, found, log
from measure_program import fleet_report
from plugins import FAKE_PLUGIN, PluginTool, needs_jax, needs_plugin

pytestmark = needs_plugin
AS_CPU = {"PJRT_NAMES_AND_LIBRARY_PATHS": f"cpu:{FAKE_PLUGIN}"}
# These steps are so short that their times are noise.
UNTIMED = {"severity": {"siblings": "ignore"}}
ARRAY = "tensor<64x64xf32>"


def step(body="%y = stablehlo.sine %x : $T", attributes=""):
    text = f"""module @victim {attributes} {{
      func.func public @main(%x: $T {{tf.aliasing_output = 0 : i32}}) -> $T {{
        {body}
        return %y : $T
      }}
    }}"""
    return text.replace("$T", ARRAY)


PAIR = step(attributes="attributes {mhlo.num_replicas = 2 : i32}")


@pytest.fixture
def tool(tmp_path):
    return PluginTool(tmp_path)


def replay(tool, fault="", devices=3, text=None, more=(), status=0, bounds=UNTIMED):
    ordinals = ",".join(map(str, range(devices)))
    program = tool.save("step", text or step())
    line = f"--plugin cpu --duration 1s --device {ordinals} --program {program}"
    variables = {**AS_CPU, "FAKE_PJRT": fault}
    return check(tool, line, *limits(tool, bounds), *more, variables=variables, status=status)


def failures(report):
    return named(with_status(report, "fail"))


def unsettled(report):
    return [one for one in report["checks"] if one.get("unsettled")]


def test_the_cpu_that_xla_falls_back_to_is_not_an_expected_device(tool):
    line = f"--program {tool.save('step', step())} --duration 1s --device 0,1,2,3"
    line += " --expect-devices 4"
    assert (
        result(check(tool, line, *limits(tool, UNTIMED), status=1), "device_count", None)["status"]
        == "fail"
    )
    check(tool, line + " --platform host", *limits(tool, UNTIMED))


@pytest.mark.parametrize(
    "engine", ["", *(pytest.param(one, marks=needs_jax) for one in ("oldest", "newest"))]
)
def test_sound_devices_agree_in_every_bit_of_the_builtin_step(tool, engine):
    line = "--program builtin --duration 1s --steps 5 --device 0,1,2"
    report = check(tool, line, *limits(tool, UNTIMED), jax=engine)
    results = [result(report, "program_results", device) for device in range(3)]
    assert len({(one["status"], one["group"], one["digests"]) for one in results}) == 1
    assert results[0]["rounds"] >= 3 and result(report, "program_speed")["value"] > 0


def test_one_flipped_bit_is_pinned_on_its_device_and_its_step(tool):
    failure = only(replay(tool, "flip@1", status=1))
    assert (failure["name"], failure["device"]) == ("program_results", 1)
    assert "result 0 (f32[64,64]) differs first at step 17, in at least 1 bit" in failure["message"]


@pytest.mark.parametrize("fault", ["wrong@0", "wrong@2", "hang@1"])
def test_a_device_is_held_to_its_siblings(tool, fault):
    report = replay(tool, fault, more=["--timeout=2s"], status=1)
    assert failures(report) == {("program_results", int(fault[-1]))}


def test_two_that_disagree_are_unsettled(tool):
    report = replay(tool, "wrong@1", devices=2, status=3)
    assert named(unsettled(report)) == {("program_results", 0), ("program_results", 1)}


def test_the_limits_bound_a_steps_time(tool):
    report = replay(tool, devices=1, bounds={"program_speed": "10ns"}, status=1)
    assert failures(report) == {("program_speed", 0)}
    replay(tool, devices=1, bounds={"program_speed": "5s"})


RANDOM = """%zero = stablehlo.constant dense<0.0> : tensor<f32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %shape = stablehlo.constant dense<64> : tensor<2xi64>
  %y = stablehlo.rng %zero, %one, %shape, distribution = UNIFORM
    : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> $T"""


@pytest.mark.parametrize(
    "body, cause", [(RANDOM, "rng"), ("%y = stablehlo.exponential %x : $T", "NaN or infinite")]
)
def test_no_device_is_blamed_for_the_program(tool, body, cause):
    report = replay(tool, text=step(body), status=3)
    assert len(unsettled(report)) == 3 and cause in unsettled(report)[0]["message"]


@pytest.mark.parametrize(
    "fault, text", [("", step("%y = stablehlo.nothing %x : $T")), ("hang", step())]
)
def test_a_program_that_runs_nowhere_blames_no_card(tool, fault, text):
    report = replay(tool, fault, devices=2, text=text, more=["--timeout=1s"], status=2)
    assert report["program_error"] and not failures(report)


@pytest.mark.parametrize("fault", ["wrong@1", "flip@2"])
def test_a_sharded_steps_fault_is_narrowed_to_its_device(tool, fault):
    report = replay(tool, fault, devices=5, text=PAIR, status=1)
    assert failures(report) == {("program_results", int(fault[-1]))}


SHARED = step(attributes="attributes {mhlo.num_partitions = 2 : i32}")


def test_copies_of_one_array_are_held_to_each_other(tool):
    assert (
        "copies of result 0"
        in unsettled(replay(tool, "wrong@1", 2, SHARED, status=3))[0]["message"]
    )
    assert failures(replay(tool, "wrong@1", 4, SHARED, status=1)) == {("program_results", 1)}


def test_a_lone_device_is_held_to_the_saved_results(tool):
    (tool.folder / "saved").mkdir()
    tool.save("saved/step", step())
    x = np.linspace(1, 2, 64 * 64, dtype="f4").reshape(64, 64)
    np.save(tool.folder / "saved/arg0.npy", x)
    np.save(tool.folder / "saved/out0.npy", np.sin(x))
    line = "--program saved --duration 1s --device 0"
    check(tool, line, faults="")
    assert "saved results" in unsettled(check(tool, line, faults="wrong", status=3))[0]["message"]


def test_a_sharded_fault_that_cannot_be_narrowed_is_the_nodes(tool):
    report = replay(tool, "flip@1", devices=2, text=PAIR, status=1)
    assert failures(report) == {("program_results", None)}


def test_only_the_same_program_ends_a_fault_on_the_record(tool):
    replay(tool, "wrong@1", status=1)
    assert only(replay(tool, "wrong@0,wrong@1,wrong@2", status=1))["remembered"]
    other = step("%y = stablehlo.cosine %x : $T")
    assert only(replay(tool, text=other, status=1))["remembered"]
    replay(tool)


@pytest.mark.skipif(not FAKE_CUDA.exists(), reason="this build has no CUDA back end")
@pytest.mark.parametrize("fault, failed", [("flip@1", "program_results"), ("ecc@1", "ecc")])
def test_a_gpu_digests_its_own_results_under_the_health_checks(tool, fault, failed):
    driver = {"LD_LIBRARY_PATH": str(FAKE_CUDA), "FAKE_CUDA": "devices=3"}
    if failed == "ecc":
        driver["FAKE_CUDA"] += "," + fault
    line = f"--duration 1s --program {tool.save('step', step())}"
    options = {"faults": f"named_cuda,{fault}", "variables": driver, "status": 1}
    report = check(tool, line, *limits(tool, UNTIMED), **options)
    assert failures(report) == {(failed, 1)}
    assert result(report, "program_results", 0)["status"] == "pass"


@pytest.mark.skipif(not FAKE_CUDA.exists(), reason="this build has no CUDA back end")
def test_a_gpu_digests_every_type_and_every_devices_copy(tool):
    kinds = ["bf16", "f64", "i1", "i8", "ui16", "i64", "f8E4M3FN"]
    types = ", ".join(f"tensor<3x5x{kind}>" for kind in kinds)
    parameters = ", ".join(f"%{kind}: tensor<3x5x{kind}>" for kind in kinds)
    text = f"""module @victim attributes {{mhlo.num_replicas = 2 : i32}} {{
      func.func public @main({parameters}) -> ({types}) {{
        return {", ".join("%" + kind for kind in kinds)} : {types}
      }}
    }}"""
    driver = {"LD_LIBRARY_PATH": str(FAKE_CUDA), "FAKE_CUDA": "devices=2"}
    line = f"--duration 1s --program {tool.save('step', text)}"
    report = check(tool, line, faults="named_cuda,flip@1", variables=driver, status=1)
    assert "result 0 (bf16[" in only(report)["message"]


def test_the_fleet_settles_what_a_node_cannot(tool):
    def of_host(name, fault, status):
        report = replay(
            tool, fault, 2, more=["--node-name", name, "--state=/dev/null"], status=status
        )
        return parse_report(json.dumps(report))

    reports = [of_host("n0", "", 0), of_host("n1", "wrong@1", 3)]
    verdict = fleet(tool, log(tool, *reports), status=1)
    assert found(verdict, "failures") == [("n1", 1, "program_results")]
    assert not verdict["unsettled"]


def test_a_fleet_of_two_kinds_of_software_names_its_bad_cards_and_no_other(tool):
    wrong, slow = {3, 50, 77}, {10, 91}
    reports = [
        fleet_report(f"n{i}", software=i % 2, is_wrong=i in wrong, slowness=1.2 if i in slow else 1)
        for i in range(100)
    ]
    verdict = fleet(tool, log(tool, *reports), status=1)
    assert set(found(verdict, "failures")) == {(f"n{i}", 3, "program_results") for i in wrong}
    assert set(found(verdict, "outliers")) == {(f"n{i}", 3, "program_speed") for i in slow}


@pytest.mark.parametrize("program, status", [("same", 0), ("another", 1)])
def test_in_a_fleet_only_the_same_program_clears_a_card(tool, program, status):
    reports = [earlier(fleet_report(f"n{i}", is_wrong=i == 0, program="same")) for i in range(5)]
    reports += [fleet_report(f"n{i}", program=program) for i in range(5)]
    verdict = fleet(tool, log(tool, *reports), status=status)
    assert verdict["bad_hosts"] == ["n0"] * status


def test_the_fleets_majority_overrules_a_nodes(tool):
    reports = [fleet_report(f"n{i}") for i in range(5)]
    result(reports[0], "program_results", 1).update(status="fail", fails=True)
    assert not fleet(tool, log(tool, *reports))["failures"]


def test_a_card_that_was_compared_with_none_is_unsettled(tool):
    reports = [fleet_report(f"n{i}") for i in range(5)]
    result(reports[0], "program_results", 1)["group"] = "other flags"
    assert found(fleet(tool, log(tool, *reports), status=3), "unsettled") == [
        ("n0", 1, "program_results")
    ]

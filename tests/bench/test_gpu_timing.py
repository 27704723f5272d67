"""What would make bench mislead on a GPU, each shown on the fake driver's clock."""

import json
import os

import numpy as np
import pytest
from conftest import BRIEF, fake_environment, repetitions
from processes import children, wait_until

DOT = """m {{ x = f32[64,64] parameter(0)
    y = f32[64,64] dot(x, x), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}{} }}"""
STEP = "streams --set upload=1MiB --set multiply_adds=1000"


def with_variables(settings="", **variables):
    return {"fake": settings, "env": {**fake_environment(settings), **variables}}


@pytest.mark.parametrize(
    ("attribute", "variables", "mode"),
    [
        ("", {}, "tf32"),
        (", operand_precision={high,default}", {}, "tf32"),
        (", operand_precision={default,highest}", {}, "f32"),
        (", algorithm=dot_f32_f32_f32", {}, "f32"),
        ("", {"NVIDIA_TF32_OVERRIDE": "0"}, "f32"),
    ],
)
def test_a_dot_has_the_precision_that_xla_gives_it(tool, attribute, variables, mode):
    (tool.folder / "m.hlo").write_text(DOT.format(attribute))
    x = np.random.default_rng(1).standard_normal((64, 64), dtype=np.float32)
    np.save(tool.folder / "x.npy", x)
    tool.run("run m.hlo --input x.npy", **with_variables(**variables))
    error = np.abs(np.load(tool.folder / "out0.npy") - x @ x).max()
    assert 1e-3 < error < 0.05 if mode == "tf32" else error < 1e-4
    row = repetitions(tool.report("hlo --hlo m.hlo", **with_variables(**variables)))[0]
    assert (row["params"]["f32_products"], row["params"]["checked_against"]) == (mode, "evaluator")


def overlaps(timeline):
    uploads, kernels = (
        [s for s in timeline["spans"] if s["kind"] == k] for k in ("upload", "kernel")
    )
    return any(
        u["start_ns"] < k["end_ns"] and k["start_ns"] < u["end_ns"]
        for u in uploads
        for k in kernels
    )


def test_streams_fit_the_work_queues_and_a_setting_that_removes_those_is_named(tool):
    report = tool.report(STEP, fake="")
    assert [overlaps(one) for one in report["timelines"]] == [False, True]
    assert report["context"]["xla_dev"]["devices"][0]["overlap_limits"] == "none"

    report = tool.report(STEP, **with_variables(CUDA_DEVICE_MAX_CONNECTIONS="1"))
    assert [overlaps(one) for one in report["timelines"]] == [False, False]
    assert any("CUDA_DEVICE_MAX_CONNECTIONS=1" in warning for warning in report["warnings"])


@pytest.mark.parametrize("variable", ["CUDA_LAUNCH_BLOCKING", "CUDA_DEVICE_MAX_COPY_CONNECTIONS"])
def test_other_settings_that_remove_overlap_are_stored(tool, variable):
    report = tool.report("dispatch", **with_variables(**{variable: "1"}))
    assert report["context"]["xla_dev"]["devices"][0]["overlap_limits"] == f"{variable}=1"


def test_a_worker_stays_near_its_gpu(tool):
    line = "bench dispatch --repetitions 1 --min-time 20s --out /dev/null"
    with tool.start(line, fake="one_near_cpu") as process:
        process.stdout.readline()
        (worker,) = wait_until(lambda: children(process.pid))
        assert wait_until(lambda: len(os.sched_getaffinity(worker)) == 1)
        process.kill()
    report = tool.report("pool", fake="one_near_cpu")
    assert report["context"]["xla_dev"]["devices"][0]["near_cpus"] == 1
    assert {row["params"]["threads"] for row in repetitions(report)} == {1}


def test_copies_are_queued_and_a_peak_is_quoted_only_past_the_cache(tool):
    def copy(size):
        report = tool.report(f"memory --set operation=copy --set bytes={size}", fake="")
        assert {row["batch"] for row in repetitions(report)} == {16}
        return report["notes"][0]["text"]

    assert "peak" in copy("4MiB") and "peak" not in copy("1MiB")


@pytest.mark.parametrize(
    "line",
    [
        "transfer --set bytes=64k --filter memcpy.*pinned",
        "duplex --set bytes=64k",
        "hlo --hlo m.hlo",
    ],
)
def test_the_devices_clock_does_not_count_the_hosts_delays(tool, line):
    (tool.folder / "m.hlo").write_text(DOT.format(""))
    usual, slow = (
        [row["event_ns"] for row in repetitions(tool.report(line, fake=f))]
        for f in ("", "slow_host")
    )
    assert slow == pytest.approx(usual, abs=600)


def test_a_pinned_literal_is_converted_in_pinned_memory(tool):
    line = (
        "transfer --set bytes=1MiB --set shape=array,tuple,transposed --filter literal.*h2d.*pinned"
    )
    tool.report(f"{line} --trace t.json", fake="")
    events = json.loads((tool.folder / "t.json").read_text())["traceEvents"]
    whole = [e["dur"] for e in events if e["ph"] == "X" and e["args"]["bytes"] == 1 << 20]
    assert len(whole) >= 12 and max(whole) == pytest.approx(min(whole), abs=1)


def test_cold_caches_are_cases_of_their_own(tool, fake):
    report = tool.report(
        "memory --set operation=copy --set bytes=256k --set caches=warm,cold", fake=fake
    )
    warm, cold = repetitions(report)[::2]
    assert cold["name"] == warm["name"] + "/caches:cold"
    assert [note["values"].get("caches") for note in report["notes"]] == [None, "cold"]
    assert fake is None or cold["event_ns"] > warm["event_ns"]


def test_compare_begins_with_what_differs(tool):
    line = f"bench transfer {BRIEF} --set bytes=4k --out"
    tool.run(line, "sound.json", fake="")
    tool.run(
        line, "odd.json", **with_variables("narrow_link,throttle,busy", CUDA_LAUNCH_BLOCKING="1")
    )
    with tool.start("compare sound.json odd.json") as process:
        facts = " ".join(process.communicate()[0].partition("  verdict ")[0].split())
    assert "link under load: PCIe Gen4 x16 in BASE, PCIe Gen4 x4 in NEW" in facts
    assert "throttling: none in BASE, thermal slowdown in NEW" in facts
    assert "sharing of the GPU: none in BASE, with other processes in NEW" in facts
    assert "none in BASE, CUDA_LAUNCH_BLOCKING=1 in NEW" in facts

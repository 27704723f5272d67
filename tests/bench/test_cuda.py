import json
import os
from pathlib import Path

import pytest
from conftest import errors, fake_environment, repetitions


def test_devices_are_identified(tool):
    survey = json.loads(tool.run("devices --json", fake="devices=2").stdout)
    assert survey["platform"] == "cuda"
    assert {
        "ordinal": 1,
        "name": "Fake GPU",
        "uuid": "GPU-f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfe01",
        "pci_address": "fa4e:1b:00.0",
        "serial": "FAKE0001",
        "link": "PCIe Gen4 x16",
        "work_queues": 8,
    }.items() <= survey["devices"][1].items()
    assert (
        "cuda:1  Fake GPU · 256 MiB · PCIe Gen4 x16" in tool.run("devices", fake="devices=2").stdout
    )


def test_what_nvml_does_not_know_is_left_out(tool):
    (device,) = json.loads(tool.run("devices --json", fake="nvml=unsupported").stdout)["devices"]
    assert not {"serial", "vbios", "link", "numa_node"} & device.keys()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("init=34", "stub"),
        ("init=46", "DEVICE_UNAVAILABLE"),
        ("init=100", "CUDA_VISIBLE_DEVICES"),
        ("init=802", "fabric manager"),
        ("init=803", "differ in version"),
        ("init=804", "forward-compatibility"),
        ("init=12345", "12345"),
        ("unusable", "cuda:0 cannot be used"),
    ],
)
@pytest.mark.parametrize("flags", ["", "--platform gpu"])
def test_a_broken_gpu_never_becomes_a_host_run(tool, settings, cause, flags):
    result = tool.run(f"bench --quick {flags}", fake=settings, status=4)
    assert cause in result.stderr
    assert not result.stdout
    assert not list(tool.folder.iterdir())


def test_a_library_that_cannot_be_loaded_is_a_broken_driver(tool):
    (tool.folder / "libcuda.so.1").write_text("not a library")
    environment = {**fake_environment(), "LD_LIBRARY_PATH": str(tool.folder)}
    assert "cannot be loaded" in tool.run("bench", fake="", env=environment, status=4).stderr


def test_the_toolkits_stub_is_named(tool):
    stub = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64/stubs/libcuda.so"
    if not stub.exists():
        pytest.skip("the toolkit's stub is not installed")
    (tool.folder / "libcuda.so.1").symlink_to(stub)
    environment = {**fake_environment(), "LD_LIBRARY_PATH": str(tool.folder)}
    assert "STUB_LIBRARY" in tool.run("devices", fake="", env=environment, status=4).stderr


def test_an_unusable_device_is_passed_over_only_by_default(tool):
    settings = "devices=2,unusable@0"
    report = tool.report("dispatch", fake=settings)
    assert {row["device"] for row in report["benchmarks"]} == {1}
    assert any("cuda:0 cannot be used" in warning for warning in report["warnings"])
    for devices in ("0", "all", "2"):
        tool.run(f"bench dispatch --device {devices}", fake=settings, status=4)
    assert "cannot be used" in tool.run("devices", fake=settings, status=4).stdout


@pytest.mark.parametrize("flags", ["", "--concurrent"])
def test_a_flipped_bit_fails_the_large_cases_of_its_device_alone(tool, flags):
    sizes = "--set bytes=64k,1MiB --set upload=64k,1MiB --set download=4 --set compute=0"
    report = tool.report(
        f"transfer streams {sizes} --device all {flags}", fake="devices=2,bitflip@1", status=1
    )
    for row in repetitions(report):
        large = (row["params"].get("bytes") or row["params"]["upload"]) == 1 << 20
        assert row["name"].endswith(f"/device:{row['device']}")
        assert row["verified"] != (large and row["device"] == 1)
    assert len(errors(report)) == 14
    assert all("wrong data at byte" in message for message in errors(report).values())


def test_a_hang_is_stopped_and_the_rest_still_run(tool):
    cases = "transfer --set bytes=1MiB,4k --filter memcpy.*d2h.*pinned --timeout 3s"
    report = tool.report(cases, fake="hang", status=1)
    (hung,) = repetitions(report, bytes=1 << 20)
    assert "timed out after 3.00 s" in hung["error_message"]
    assert [row["verified"] for row in repetitions(report, bytes=4096)] == [True, True]
    assert report["context"]["xla_dev"]["complete"]


def test_a_dead_context_costs_only_the_cases_that_launch_kernels(tool):
    report = tool.report("--quick --set bytes=4k", fake="sticky", status=1)
    for row in repetitions(report):
        harmless = ("transfer/", "dispatch/kind:callback")
        if not row["name"].startswith(("memory/", "shortcuts/")):
            assert row["verified"] == row["name"].startswith(harmless), row
    assert all("ILLEGAL_ADDRESS" in message for message in errors(report).values())


def test_event_time_is_a_field_of_its_own(tool):
    cases = "transfer --set bytes=1MB --filter memcpy.*pinned --device 0,1"
    rows = repetitions(tool.report(cases, fake="devices=2,slow_link@1"))
    assert {row["device"] for row in rows} == {0, 1}
    for row in rows:
        assert row["event_ns"] == pytest.approx([40_000, 160_000][row["device"]], abs=500)
        assert row["clock"] == "host"


def test_a_size_that_does_not_fit_is_skipped_by_default_and_refused_when_chosen(tool):
    report = tool.report("transfer --filter raw.*h2d.*pinned.*bytes:(4|268435456)$", fake="")
    (skip,) = report["skipped"]
    assert "device memory" in skip["reason"]
    assert "does not fit" in tool.run("bench --set bytes=1GiB", fake="", status=2).stderr


@pytest.mark.parametrize(
    "settings, fact", [("busy", "other_processes"), ("mps", "shared_through_mps")]
)
def test_a_shared_gpu_is_said_and_stored(tool, settings, fact):
    report = tool.report("dispatch", fake=settings)
    assert report["context"]["xla_dev"]["devices"][0][fact]
    assert "was shared" in report["notes"][0]["text"]


def test_a_node_with_only_the_driver_skips_what_must_compile(tool):
    report = tool.report("launch dispatch", fake="no_nvrtc")
    assert report["skipped"] and all("NVRTC" in one["reason"] for one in report["skipped"])


def test_a_product_is_timed_only_with_cublas_whose_version_is_stored(tool):
    (tool.folder / "m.hlo").write_text(
        "m { x = f32[64,64] parameter(0)"
        "  y = f32[64,64] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0} }"
    )
    assert "cuBLAS" in tool.run("bench hlo --hlo m.hlo", fake="no_cublas", status=2).stderr
    (device,) = tool.report("hlo --hlo m.hlo", fake="")["context"]["xla_dev"]["devices"]
    assert device["product_library"].startswith("cuBLAS") and "NVRTC" in device["compiler"]


def test_a_device_is_given_up_after_three_hangs(tool):
    messages = errors(tool.report("transfer --timeout 1s", fake="hang", status=1)).values()
    assert sum(text.startswith("timed out") for text in messages) == 3 < len(messages)


def test_what_was_measured_before_a_device_was_given_up_stays(tool):
    report = tool.report("dispatch transfer --quick --timeout 1s", fake="hang", status=1)
    rows = [row for row in report["benchmarks"] if row["scenario"] == "dispatch"]
    assert rows and all(row["verified"] for row in rows)


@pytest.mark.parametrize("number", [36, 102, 218, 805, 806, 807, 808, 809])
def test_an_error_of_the_driver_is_named(tool, number):
    assert "CUDA_ERROR_" in tool.run("devices", fake=f"init={number}", status=4).stderr

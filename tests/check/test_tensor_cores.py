"""The burn-in's products on tensor cores, and its copies to peers."""

import pytest
from checking import check, named, result, with_status

BURN_IN = "--duration 1s --memory-share 1%"
RATES = {"bf16_rate", "tf32_rate", "fp8_rate"}


def test_each_type_is_proven_and_rated_and_the_power_is_reported(tool):
    report = check(tool, f"{BURN_IN} --strict", fake="devices=2,no_fp8@1")
    assert "bf16, fp8, tf32" in result(report, "tensor_cores")["message"]
    assert all(result(report, name)["value"] > 0 for name in RATES)
    assert not result(report, "fp8_rate", 1)["applies"]
    assert result(report, "power_share")["value"] == 0.8
    assert "tensor" not in " ".join(report["not_tested"])


@pytest.mark.parametrize("library", ["", ",no_cublas@1"])
@pytest.mark.parametrize("fault", ["bad_tensor", "tensor_glitch"])
def test_a_fault_that_repeats_and_one_that_does_not_are_caught(tool, fault, library):
    report = check(
        tool, "--duration 3s --memory-share 1%", fake=f"devices=2,{fault}@1{library}", status=1
    )
    assert named(with_status(report, "fail")) == {("tensor_cores", 1)}


def test_without_cublas_the_results_are_proven_and_the_speed_is_not_rated(tool):
    report = check(tool, f"{BURN_IN} --strict", fake="no_cublas,low_power")
    assert result(report, "tensor_cores")["status"] == "pass"
    assert not any(result(report, name)["applies"] for name in RATES | {"power_share"})
    assert "speed of the tensor cores" in " ".join(report["not_tested"])


def test_slow_cores_low_power_and_a_bad_peer_are_pinned_on_their_cards(tool):
    report = check(tool, BURN_IN, fake="devices=4,slow_tensor@0,low_power@1,bad_peer@2", status=1)
    assert named(with_status(report, "fail")) == {("siblings", 0), ("peer", 2)}
    assert named(with_status(report, "warn")) == {("power_share", 1)}
    assert "during the burn-in" in result(report, "peer", 2)["message"]


def test_one_load_is_held_long_enough_for_the_power_to_peak(tool):
    report = check(tool, "--duration 8s --memory-share 1%", fake="power_by_load")
    assert result(report, "power_share")["status"] == "pass"

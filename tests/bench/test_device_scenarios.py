"""The scenarios that measure what check judges."""

import pytest
from conftest import errors, repetitions


def test_memory_copies_and_compares_the_allocators(tool, fake):
    report = tool.report("memory --set bytes=2MiB --repetitions 6", fake=fake)
    params = [row["params"] for row in repetitions(report)]
    kinds = {(one["operation"], one.get("allocator")) for one in params}
    assert kinds == {("copy", None), ("allocate", "raw"), ("allocate", "cached")}
    assert "from the cache" in report["findings"][0]["text"]
    rates = [row["bytes_per_second"] for row in repetitions(report, operation="copy")]
    assert min(rates) <= report["notes"][0]["values"]["bytes_per_second"] <= max(rates)


def test_duplex_counts_both_directions_and_compares_throughputs(tool, fake):
    report = tool.report("duplex --set bytes=1MiB --repetitions 12", fake=fake)
    row = repetitions(report, flow="both")[0]
    assert row["bytes_per_second"] * row["real_time"] / 1e9 == pytest.approx(2 << 20)
    assert "both directions together" in report["findings"][0]["text"]
    if fake is not None:
        assert row["event_ns"] == pytest.approx((1 << 20) / 25, abs=500)


def test_peer_names_its_route_and_needs_a_second_device(tool):
    report = tool.report("peer --quick", fake="devices=3,no_peer@2")
    assert {r["params"]["to"]: r["params"]["route"] for r in repetitions(report)} == {
        1: "direct",
        2: "host",
    }
    assert "needs a second device" in tool.run("bench peer", fake="", status=2).stderr
    # Unless it is asked for, it keeps to the devices that were.
    assert "peer" not in tool.run("bench --list", fake="devices=2").stdout
    assert "peer/to:0" in tool.run("bench --list --device all", fake="devices=2").stdout


@pytest.mark.parametrize("scenario, fault", [("duplex", "bitflip"), ("peer", "bad_peer")])
def test_wrong_data_fails_the_case(tool, scenario, fault):
    failed = errors(tool.report(f"{scenario} --quick", fake=f"devices=2,{fault}", status=1))
    assert failed and all(
        "corrupted" in text and "down" not in name for name, text in failed.items()
    )


def test_clocks_are_recorded_and_throttling_is_warned_of(tool):
    report = tool.report("dispatch", fake="throttle")
    assert {row["sm_clock_mhz"] for row in repetitions(report)} == {600}
    assert any("throttled by thermal slowdown during 4 cases" in w for w in report["warnings"])
    assert not any("throttled" in w for w in tool.report("dispatch", fake="")["warnings"])
    assert "sm_clock_mhz" not in repetitions(tool.report("dispatch", fake="nvml=unsupported"))[0]

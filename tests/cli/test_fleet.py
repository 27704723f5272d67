import json
import sys
import xml.etree.ElementTree as ET

import pytest
from checking import check, fleet, named, result, with_status
from conftest import BRIEF, ROOT

sys.path.append(str(ROOT / "scripts"))
from measure_fleet import node_report, save  # noqa: E402


def healthy(count, prefix="n"):
    return [node_report(f"{prefix}{i}") for i in range(count)]


def devices(report):
    return report["context"]["xla_dev"]["devices"]


def failing(report, name="memory_pattern", device=1):
    result(report, name, device).update(status="fail", message="it is broken")
    return report


def later(report, date="2099-01-01T00:00:00+00:00"):
    report["context"]["date"] = date
    return report


def log(tool, *reports):
    (tool.folder / "all.log").write_text("".join(json.dumps(report) + "\n" for report in reports))
    return "all.log"


def found(report, kind):
    return [(entry["host"], entry["device"], entry["name"]) for entry in report[kind]]


def test_finds_the_slow_nodes_among_a_thousand_noisy_ones_and_no_other(tool):
    slow = {"n7": 0.5, "n400": 0.8, "n999": 0.85, "n5": 1.5}
    folder = save(
        tool.folder / "r", (node_report(f"n{i}", slow=slow.get(f"n{i}", 1)) for i in range(1000))
    )
    report = fleet(tool, folder, status=1)
    assert found(report, "outliers") == [
        (host, 3, "upload_bandwidth") for host in ("n7", "n400", "n999")
    ]
    assert report["outliers"][0]["fleet_median"] == pytest.approx(25e9, rel=0.01)
    assert tool.run("fleet --bad-hosts", folder, status=1).stdout == "n400,n7,n999\n"


@pytest.mark.parametrize("nodes", [1, 2, 3, 5, 30])
def test_a_small_fleet_is_judged_too(tool, nodes):
    assert fleet(tool, log(tool, *healthy(nodes)))["verdict"] == "pass"
    assert tool.run("fleet --bad-hosts all.log").stdout == ""
    assert fleet(tool, log(tool, *healthy(nodes), node_report("slow", slow=0.6)), status=1)[
        "bad_hosts"
    ] == ["slow"]


def test_like_hardware_is_grouped_and_one_narrow_slot_does_not_hide(tool):
    def of_kind(report, speed, **facts):
        for device in devices(report):
            device.update(facts)
            result(report, "upload_bandwidth", device["ordinal"])["value"] *= speed
        return report

    older = [of_kind(report, 0.4, name="Older GPU") for report in healthy(3, "o")]
    gen3 = [of_kind(report, 0.5, link="PCIe Gen3 x16") for report in healthy(6, "g")]
    narrow = of_kind(node_report("narrow"), 0.5, link="PCIe Gen4 x8")
    report = fleet(tool, log(tool, *healthy(10), *older, *gen3, narrow), status=1)
    assert report["bad_hosts"] == ["narrow"] and len(report["groups"]) == 3


def test_names_failures_oddities_unreadable_reports_and_missing_nodes(tool):
    odd = node_report("odd")
    for device in devices(odd):
        device["driver"] = "535.1"
    folder = save(
        tool.folder / "r",
        [*healthy(5), failing(node_report("bad.example.org")), odd, node_report("short", 3)],
    )
    (folder / "n5.json").write_text(json.dumps(node_report("n5"))[:3000])
    tool.run(f"bench dispatch {BRIEF} --out r/bench.json")
    (folder / "hosts.txt").write_bytes(
        "\ufeff# Rack 1\r\nn[0-3,4-5],BAD\r\nodd slots=4\r\nshort:4\r\ngone[08-09]\r\n".encode()
    )
    report = fleet(tool, "r", "--hosts", "r/hosts.txt", "--out", "f.xml", "--out", "f.md", status=1)
    assert found(report, "failures") == [("bad.example.org", 1, "memory_pattern")]
    assert found(report, "oddities") == [("odd", None, "driver"), ("short", None, "device_count")]
    assert report["missing"] == ["gone08", "gone09", "n5"]
    (unreadable,) = report["unreadable"]
    assert unreadable["path"] == "r/n5.json" and "cut short" in unreadable["cause"]
    assert report["bad_hosts"] == ["BAD", "gone08", "gone09", "n5", "odd", "short"]
    suite = ET.parse(tool.folder / "f.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("errors")) == ("6", "1")


def test_the_newest_report_of_a_card_stands_in_any_order(tool):
    bad, good = failing(node_report("a")), node_report("a")
    assert fleet(tool, log(tool, later(good), bad))["verdict"] == "pass"
    # An hour later by the clock of its own zone, but earlier in fact.
    fleet(tool, log(tool, later(bad, "2099-01-01T01:00:00+02:00"), good))
    fleet(tool, log(tool, later(bad, "2099-01-02T00:00:00Z"), good), status=1)


def test_a_retest_clears_only_the_checks_that_it_ran(tool):
    shallow = later(node_report("a"))
    shallow["checks"] = [c for c in shallow["checks"] if c["name"] != "memory_pattern"]
    (failure,) = fleet(tool, log(tool, failing(node_report("a")), shallow), status=1)["failures"]
    assert "retest did not run" in failure["message"]


def test_a_failure_leaves_with_its_card_and_follows_it(tool):
    bad = failing(node_report("a"))
    replaced = later(node_report("a"))
    devices(replaced)[1]["uuid"] = "GPU-spare"
    assert fleet(tool, log(tool, bad, replaced))["devices"] == 4

    moved = later(node_report("b"))
    devices(moved)[1]["uuid"] = devices(bad)[1]["uuid"]
    moved["checks"] = [c for c in moved["checks"] if c["name"] != "memory_pattern"]
    assert fleet(tool, log(tool, bad, replaced, moved), status=1)["bad_hosts"] == ["b"]


def test_reads_the_joined_logs_of_pods(tool):
    outputs = [
        tool.run(f"check --out - --node-name {name}", fake=settings, status=status).stdout
        for name, settings, status in [
            ("a", "node=1", 0),
            ("b", "node=2,ecc", 1),
            ("c", "init=100", 1),
        ]
    ]
    assert all(output.count("\n") == 1 for output in outputs)
    lines = [
        "== CUDA ==\n",
        outputs[0][:900] + "\n",
        *(f"[pod/x/check] {output}" for output in outputs),
    ]
    (tool.folder / "pods.log").write_text("".join(lines))
    report = fleet(tool, "pods.log", status=1)
    assert found(report, "failures") == [("b", 0, "ecc"), ("c", None, "device_count")]
    assert report["hosts"] == 3 and len(report["unreadable"]) == 1


def test_written_limits_pass_the_healthy_and_catch_what_the_defaults_let_by(tool):
    faster = healthy(9)
    for report in faster:
        for card in range(4):
            result(report, "upload_bandwidth", card)["value"] *= 1.2
    for nodes, failed in [(healthy(9), set()), (faster, {("upload_bandwidth", 0)})]:
        tool.run(
            "fleet --write-limits l.json",
            log(tool, *nodes, node_report("slow", slow=0.2)),
            status=1,
        )
        report = check(
            tool, "--level 2 --memory-share 1% --limits l.json", fake="", status=len(failed)
        )
        assert named(with_status(report, "fail")) == failed
        assert result(report, "upload_bandwidth")["source"] == "--limits"


def test_a_name_that_is_a_command_never_reaches_the_bad_hosts(tool):
    run = tool.run(
        "fleet --bad-hosts",
        log(tool, failing(node_report("a;reboot")), failing(node_report("b"))),
        status=1,
    )
    assert run.stdout == "b\n" and "'a;reboot' is left out" in run.stderr


def test_nothing_to_judge_never_passes(tool):
    (tool.folder / "empty").mkdir()
    (tool.folder / "junk.json").write_text("[" * 100)
    assert "no report of xla-dev check" in tool.run("fleet empty", status=2).stderr
    assert "no file or folder" in tool.run("fleet absent", status=2).stderr
    assert "no report can be read" in tool.run("fleet junk.json", status=2).stderr
    path = log(tool, node_report("a"))
    for hosts, cause in [
        ("n[1-", "never closed"),
        ("# none", "no host"),
        ("n[0-999][0-999]", "the limit"),
    ]:
        (tool.folder / "hosts").write_text(hosts)
        assert cause in tool.run("fleet --hosts hosts", path, status=2).stderr

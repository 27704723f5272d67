"""What a later report of a host does to an earlier one."""

import pytest
from checking import check, fleet, limits, result
from comparing import flat
from fleets import devices, earlier, failing, found, healthy, log, node_report

TWO = "devices=2"
LEVEL_2 = "--level 2 --memory-share 5%"


def test_the_newest_report_of_a_card_stands_in_any_order(tool):
    good = node_report("a")
    assert fleet(tool, log(tool, good, earlier(failing(node_report("a")))))["verdict"] == "pass"
    fleet(tool, log(tool, failing(node_report("a")), earlier(node_report("a"))), status=1)
    # Later by the clock of its own zone, but earlier in fact.
    bad = earlier(failing(node_report("a")), hours=-1)
    bad["context"]["date"] = bad["context"]["date"].replace("+00:00", "+02:00")
    fleet(tool, log(tool, bad, good))


def test_a_retest_clears_only_the_checks_that_it_ran(tool):
    shallow = node_report("a")
    shallow["checks"] = [c for c in shallow["checks"] if c["name"] != "memory_pattern"]
    report = fleet(tool, log(tool, earlier(failing(node_report("a"))), shallow), status=1)
    assert "retest did not run" in report["failures"][0]["message"]


@pytest.mark.parametrize(
    "first, weaker, enough",
    [
        ((LEVEL_2, f"{TWO},xid@1"), ("", TWO), (LEVEL_2, TWO)),
        ((LEVEL_2, f"{TWO},xid@1"), (f"{LEVEL_2} --device 1", TWO), (LEVEL_2, TWO)),
        ((LEVEL_2, "xid"), ("--level 2 --memory-share 1%", ""), ("--level 2", "")),
        (("--duration 1.5s", "throttle"), ("--duration 1s", ""), ("--duration 1.5s", "")),
        (("", f"{TWO},ecc@1"), ("", ""), ("--expect-devices 1", "")),
        (("--expect-devices 2", ""), ("", ""), ("", TWO)),
        (("", "init=100"), ("--platform host", ""), ("", "")),
        (("--strict", "busy"), ("", "busy"), ("", "")),
        (("--limits limits.json", ""), ("", ""), ("--limits newer.json", "")),
    ],
    ids=[
        "level",
        "cards",
        "memory",
        "duration",
        "vanished",
        "count",
        "platform",
        "strict",
        "limits",
    ],
)
def test_only_a_retest_that_could_find_the_fault_again_clears_it(tool, first, weaker, enough):
    limits(tool, {"nvlink": 18})
    (tool.folder / "newer.json").write_text('{"nvlink": 4}')
    reports = [earlier(check(tool, first[0], fake=first[1], status=1), hours=2)]
    reports.append(earlier(check(tool, weaker[0], fake=weaker[1])))
    text = flat(tool.run("fleet", log(tool, *reports), status=1).stdout)
    assert "It takes a retest" in text or "is gone" in text
    fleet(tool, log(tool, *reports, check(tool, enough[0], fake=enough[1])))


def test_an_interrupted_run_is_cleared_only_at_its_level(tool):
    cut = earlier(node_report("a"))
    cut["context"]["xla_dev"]["complete"] = False
    brief = node_report("a")
    brief["context"]["xla_dev"]["settings"] = {"level": 1}
    report = fleet(tool, log(tool, cut, brief), status=3)
    assert report["check_again"] == ["a"] and not report["bad_hosts"]
    fleet(tool, log(tool, cut, node_report("a")))


def test_a_failure_leaves_with_its_card_and_follows_it(tool):
    bad = earlier(failing(node_report("a")))
    replaced = node_report("a")
    devices(replaced)[1]["uuid"] = "GPU-spare"
    assert fleet(tool, log(tool, bad, replaced))["devices"] == 4

    moved = node_report("b")
    devices(moved)[1]["uuid"] = devices(bad)[1]["uuid"]
    moved["checks"] = [c for c in moved["checks"] if c["name"] != "memory_pattern"]
    assert fleet(tool, log(tool, bad, replaced, moved), status=1)["bad_hosts"] == ["b"]


def test_a_card_that_is_gone_is_a_fault_on_however_many_hosts(tool):
    reports = [earlier(report) for report in healthy(4)] + [
        node_report(f"n{i}", 3) for i in range(4)
    ]
    report = fleet(tool, log(tool, *reports), status=1)
    assert found(report, "failures") == [(f"n{i}", 3, "present") for i in range(4)]


def test_an_outlier_stays_until_its_figure_is_measured_again(tool):
    slow = earlier(node_report("slow"))
    result(slow, "peer", 0)["value"] *= 0.4
    alone = node_report("slow")
    result(alone, "peer", 0).update(status="skip")
    del result(alone, "peer", 0)["value"]
    assert found(fleet(tool, log(tool, *healthy(7), slow, alone), status=1), "outliers") == [
        ("slow", 0, "peer")
    ]
    fleet(tool, log(tool, *healthy(7), slow, node_report("slow")))


def test_machines_that_share_a_name_hide_nothing(tool):
    twin = node_report("b")
    twin["context"]["host_name"] = "a"
    report = fleet(tool, log(tool, earlier(failing(node_report("a")), seconds=3), twin), status=1)
    assert report["failures"] and found(report, "unsettled") == [("a", None, "host_name")]
    fleet(tool, log(tool, earlier(node_report("a"), seconds=3), twin), status=3)
    fleet(tool, log(tool, earlier(failing(node_report("a")), days=1), twin))


def test_a_report_from_the_future_is_a_finding_and_clears_nothing(tool):
    reports = [failing(node_report("a")), earlier(node_report("a"), days=-36500), node_report("b")]
    report = fleet(tool, log(tool, *reports), status=1)
    assert report["failures"] and found(report, "oddities") == [("a", None, "date")]
    assert report["bad_hosts"] == ["a"]


def test_stale_partial_and_unknown_hosts_are_unsettled(tool):
    path = log(tool, *healthy(3), earlier(node_report("old"), days=8))
    text = tool.run(f"fleet {path} --out f.json", status=3).stdout
    assert "old: " in text.splitlines()[0] and "--max-age" in flat(text.split("\n\n")[0])
    assert tool.run("report f.json").stdout.startswith("INCONCLUSIVE")
    assert tool.run(f"fleet {path} --check-again", status=3).stdout == "old\n"
    assert tool.run(f"fleet {path} --bad-hosts", status=3).stdout == ""
    fleet(tool, path, "--max-age", "9d")

    halves = [check(tool, f"--device {device}", fake=TWO) for device in (0, 1)]
    assert "1 of its 2" in fleet(tool, log(tool, halves[0]), status=3)["unsettled"][0]["message"]
    fleet(tool, log(tool, *halves))

    unknown = earlier(check(tool, "", fake="nvml=unsupported", status=3))
    fleet(tool, log(tool, unknown), status=3)
    fleet(tool, log(tool, unknown, check(tool, "", fake="")))


@pytest.mark.parametrize("name", ["%h-%r", "%h-%t"])
def test_a_retest_into_the_same_folder_keeps_the_report_that_failed(tool, name):
    tool.run(f"check {LEVEL_2} --out r/{name}.json", fake="xid", status=1)
    tool.run(f"check --out r/{name}.json", fake="")
    fleet(tool, "r", status=1)
    tool.run(f"check {LEVEL_2} --out r/{name}.json", fake="")
    fleet(tool, "r")


@pytest.mark.parametrize("weaker", ["--passive", "--platform host", "--level 1"])
def test_a_weaker_report_among_stronger_ones_is_unsettled(tool, weaker):
    for node, flags in enumerate([LEVEL_2, LEVEL_2, weaker]):
        tool.run(f"check --strict {flags} --node-name n{node} --out r/%h.json", fake=f"node={node}")
    report = fleet(tool, "r", status=3)
    assert found(report, "unsettled") == [("n2", None, "thoroughness")]
    assert any("lasting load" in gap["what"] for gap in report["not_tested"])


def test_the_checks_that_a_fault_made_skip_are_no_findings(tool):
    line = "check --strict --duration 1s --oneline --out r.json"
    assert tool.run(line, fake="bad_cell", status=1).stdout.startswith("memory_pattern cuda:0")
    report = fleet(tool, "r.json", status=1)
    assert [one["name"] for one in report["failures"] + report["unsettled"]] == ["memory_pattern"]

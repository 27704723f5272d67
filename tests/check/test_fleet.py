import gzip
import json
import xml.etree.ElementTree as ET

import pytest
from checking import check, fleet, named, result, with_status
from conftest import BRIEF, parse_report
from fleets import devices, failing, found, healthy, log, node_report, save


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
    assert "No such file" in tool.run("fleet absent", status=2).stderr
    assert "no report can be read" in tool.run("fleet junk.json", status=2).stderr
    path = log(tool, node_report("a"))
    for hosts, cause in [
        ("n[1-", "never closed"),
        ("# none", "no host"),
        ("n[0-999][0-999]", "the limit"),
    ]:
        (tool.folder / "hosts").write_text(hosts)
        assert cause in tool.run("fleet --hosts hosts", path, status=2).stderr


@pytest.mark.parametrize("hosts, slow", [(4, 0.5), (16, 0.5), (16, 0.85), (200, 0.85)])
def test_half_a_rack_that_is_slow_is_found_and_sets_no_limit(tool, hosts, slow):
    rack = healthy(hosts)
    for report in rack[::2]:
        for card in range(4):
            result(report, "upload_bandwidth", card)["value"] *= slow
    report = fleet(tool, log(tool, *rack), "--write-limits", "l.json", status=1)
    assert set(report["bad_hosts"]) == {f"n{i}" for i in range(0, hosts, 2)}
    (entry,) = json.loads((tool.folder / "l.json").read_text())["devices"]
    assert float(entry["upload_bandwidth"].split()[0]) > 25 * slow


def pieces(text):
    return [text[at : at + 2000] for at in range(0, len(text), 2000)]


@pytest.mark.parametrize(
    "logged",
    [
        lambda text: "".join(
            json.dumps({"log": part, "stream": "stdout"}) + "\n" for part in pieces(text + "\n")
        ),
        lambda text: "".join(
            f"2026-01-01T00:00:00.1Z stdout {'F' if text.endswith(part) else 'P'} {part}\n"
            for part in pieces(text)
        ),
        lambda text: "".join(
            f" 3: {line}\n" for line in json.dumps(json.loads(text), indent=1).splitlines()
        ),
        lambda text: "".join(
            f"[1,3]<stdout>:{line}\n"
            for line in json.dumps(json.loads(text), indent=1).splitlines()
        ),
    ],
    ids=["docker", "containerd", "srun", "mpirun"],
)
def test_a_report_is_read_through_a_logs_tags(tool, logged):
    good, bad = json.dumps(node_report("a")), json.dumps(failing(node_report("b")))
    (tool.folder / "x.log").write_text(good + "\n" + logged(bad))
    report = fleet(tool, "x.log", status=1)
    assert (report["hosts"], report["bad_hosts"], report["unreadable"]) == (2, ["b"], [])


def test_no_part_of_a_report_is_passed_over(tool):
    bad = json.dumps(failing(node_report("b")))
    lost = json.dumps({**node_report("b"), "verdict": "fail"})
    for rest in [bad[:3000], bad[3000:], lost]:
        (tool.folder / "x.log").write_text(json.dumps(node_report("a")) + "\n" + rest + "\n")
        assert fleet(tool, "x.log", status=1)["unreadable"]


def test_packed_files_and_linked_folders_are_read(tool):
    folder = save(tool.folder / "r", healthy(1))
    (folder / "b.json.gz").write_bytes(
        gzip.compress(json.dumps(failing(node_report("b"))).encode())
    )
    (folder / "rack").symlink_to(save(tool.folder / "other", [failing(node_report("c"))]))
    (folder / "loop").symlink_to(folder)
    assert fleet(tool, "r", status=1)["bad_hosts"] == ["b", "c"]


@pytest.mark.parametrize(
    "hosts",
    [
        "n0 8\nn1 8\nn2 8\n",
        "host,rack\nn0,r1\nn1,r1\nn2,r2\n",
        "NodeName=n[0-2] CPUs=8 Features=a,b\n",
    ],
)
def test_a_list_of_hosts_may_have_more_columns(tool, hosts):
    (tool.folder / "hosts").write_text(hosts)
    assert fleet(tool, log(tool, *healthy(2)), "--hosts=hosts", status=1)["bad_hosts"] == ["n2"]


def test_one_report_counts_for_one_listed_host(tool):
    (tool.folder / "hosts").write_text("n0.east\nn0.west\nn1.east\n")
    report = fleet(tool, log(tool, *healthy(2)), "--hosts=hosts", status=1)
    assert report["missing"] == ["n0.east", "n0.west"]


def test_one_cause_on_many_hosts_is_said_once_with_all_that_it_takes_to_act(tool):
    reports = [node_report(f"gpu{i:02}", 8) for i in range(1, 65)]
    for report in reports[16:26]:
        for device in devices(report):
            device["serial"] = f"S-{report['context']['host_name']}-{device['ordinal']}"
            failing(report, "throttle", device["ordinal"], cause="heat", next_step="clean the fans")
    failing(reports[8], "xid", value=79, cause="it fell")
    line = f"fleet {log(tool, *reports)} --out f.json --out f.html --out f.csv"
    text = tool.run(line, status=1).stdout
    assert text.split("Not tested")[0].count("•") == 2 and text.count("clean the fans") == 1
    assert "gpu[17-26] throttle" in text and "S-gpu26-7" in text and "gpu[09,17-26]" in text
    reasons = parse_report((tool.folder / "f.json").read_text())["drain_reasons"]
    assert len(reasons) == 11
    assert reasons[0] == {"host": "gpu09", "reason": "xid79 cuda:1 it is broken"}
    assert '"S-gpu17-0","clean the fans","throttle cuda:0' in (tool.folder / "f.csv").read_text()
    page = (tool.folder / "f.html").read_text()
    assert page.count('title="it is broken') == 81 and "device 7" in page and "gpu64" in page
    assert page.index("drain reason") < page.index("Failed checks") < page.index("device 7")
    assert text.startswith(tool.run("report f.json").stdout)


def test_folded_names_unfold_to_the_same_hosts(tool):
    names = ["a", "a1", "a2", "a02", "a03", "a9", "a10", "a011", "r1n7.x", "r1n8.x", "r2n7.x"]
    reports = log(tool, *(failing(node_report(name)) for name in names))
    folded = tool.run("fleet", reports, status=1).stdout.split("Bad hosts:")[1].strip()
    assert "a[1-2,9,02-03,10,011]" in folded and "r1n[7-8].x" in folded
    (tool.folder / "hosts").write_text(folded)
    report = fleet(tool, reports, "--hosts", "hosts", status=1)
    assert not report["missing"] and not report["warnings"]

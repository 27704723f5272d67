"""What bench prints, and how sure it says that it is."""

import math
import os
import re
import statistics

import pytest
from conftest import BRIEF, fake_environment, parse_report, repetitions

SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1}
TIME = r"([\d.]+) (ns|µs|ms|s)\b"
SOME = "--quick --set bytes=4k --set upload=64k"


def test_tables_are_printed_only_when_asked_for(tool):
    def tables(line):
        return tool.run(f"bench {BRIEF} --out /dev/null {line}").stdout.count(" p50 ")

    assert tables("--filter ^dispatch") == 0
    assert tables("--filter ^dispatch --verbose") == tables("dispatch") == 1


def test_the_short_output_still_has_every_failure(tool):
    line = f"bench {BRIEF} --quick --out /dev/null --filter ^duplex"
    assert tool.run(line, fake="bitflip", status=1).stdout.count("FAILED") == 2


def test_a_sentences_figures_agree_and_are_in_the_table(tool):
    out = tool.run(f"bench {SOME} --repetitions 4 --min-time 1ms --verbose --out r.json").stdout
    report = parse_report((tool.folder / "r.json").read_text())
    cells = "\n".join(line for line in out.splitlines() if re.search(r"\d%?   *\d", line))
    contrasts = 0
    for finding in report["findings"]:
        unclear = finding["low"] <= 1.02 and finding["high"] >= 1 / 1.02
        if finding["scenario"] != "streams":
            assert unclear == ("no clear difference" in finding["text"]), finding
        if finding["scenario"] in ("pool", "dispatch", "launch", "memory"):
            first, second = times = re.findall(TIME, finding["text"])
            quotient = float(first[0]) * SECONDS[first[1]] / float(second[0]) / SECONDS[second[1]]
            assert finding["ratio"] == pytest.approx(quotient, rel=0.011), finding
            assert all(" ".join(time) in cells for time in times), finding
            contrasts += 1
    assert contrasts >= 8


def test_an_interval_is_that_of_the_rows(tool):
    report = tool.report("dispatch --repetitions 6 --min-time 50x")
    slow, fast = (repetitions(report, kind=kind) for kind in ("round_trip", "enqueue"))
    logs = [math.log(a["real_time"] / b["real_time"]) for a, b in zip(slow, fast, strict=True)]
    off = [log - statistics.mean(logs) for log in logs]
    serial = sum(a * b for a, b in zip(off, off[1:], strict=False)) / sum(a * a for a in off)
    serial = min(max(serial + 1 / 6 + 1 / math.sqrt(6), 0), 1)
    margin = 2.5706 * statistics.stdev(logs) / math.sqrt(max(6 * (1 - serial) / (1 + serial), 1))
    expected = [math.exp(statistics.mean(logs) + side * margin) for side in (-1, 0, 1)]
    finding = report["findings"][0]
    assert [finding[key] for key in ("low", "ratio", "high")] == pytest.approx(expected, rel=1e-3)


def workers_of(tool, line, **variables):
    """Each process that opens the fake driver leaves a line."""
    environment = {**fake_environment("log_processes"), **variables}
    report = tool.report(line, fake="", env=environment)
    return report, len((tool.folder / "processes.log").read_text().split()) - 1


def test_each_repetition_has_a_process_and_all_do_the_same_work(tool):
    line = "streams dispatch --set upload=48k --set compute=1ms --repetitions 5"
    report, workers = workers_of(tool, line)
    assert workers == 5
    assert {one["pairs"] for one in report["summaries"] if "pairs" in one} == {5}


def test_under_a_gate_one_process_gives_rows_and_claims_no_interval(tool):
    report, workers = workers_of(tool, "dispatch --repetitions 5", XLA_DEV_GATE="1")
    assert workers == 1 and len(repetitions(report, kind="enqueue")) == 5
    assert not report["findings"]
    assert report["summaries"]
    assert not any({"low", "time_low_ns"} & one.keys() for one in report["summaries"])


def test_the_page_has_the_first_four_answers_each_beside_its_chart(tool):
    tool.run(f"bench {BRIEF} --quick --out r.json --out r.html")
    tool.run("report r.json --out again.html")
    for name in ("r.html", "again.html"):
        page = (tool.folder / name).read_text()
        answers = re.findall(r'<section class="answer"><h2>(\w+): .*?\?(.*?)</section>', page, re.S)
        assert [one[0] for one in answers[:4]] == ["streams", "recovery", "pool", "transfer"]
        assert all("→" in body and "<figure" in body for _, body in answers[:4])
        assert "Speed-up of several streams" in answers[0][1]
        assert "<h3>duplex" not in page and "<h3>memory" not in page  # Each has a single size.


def test_the_drivers_suite_adds_compute_and_memory_to_the_gates_cases(tool, fake):
    def cases(suite):
        return set(tool.run(f"bench --suite {suite} --list", fake=fake).stdout.split())

    added = {name.split("/")[0] for name in cases("driver") - cases("gate")}
    assert cases("driver") > cases("gate") and {"compute", "memory", "duplex"} <= added
    (row, _) = repetitions(tool.report("compute --suite driver", fake=fake))
    assert row["verified"] and row["flops_per_second"] > 0


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_case_that_follows_the_cores_is_not_missing_on_another_machine(tool):
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    line = f"bench pool {BRIEF} --set work=none"
    tool.run(f"{line} --out many.json")
    tool.run(f"{line} --out one.json", **one_core)
    tool.run(f"{line} --filter -threads:2/ --out lacking.json", **one_core)

    def verdicts(new):
        with tool.start(f"compare many.json {new} --out -") as process:
            report = parse_report(process.communicate()[0])
        return {one["name"]: one["verdict"] for one in report["comparisons"]}

    assert "inapplicable" in verdicts("one.json").values()
    assert "missing" not in verdicts("one.json").values()
    assert verdicts("lacking.json")["pool/acquire:pooled/threads:2/work:none"] == "missing"

"""No command destroys what it did not write."""

import json
import shutil
import signal

import pytest
from conftest import BRIEF, module
from fleets import healthy, node_report, save
from processes import children, wait_until
from stored import rerun, stored


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def files(tool):
    save(tool.folder / "rack", healthy(4))
    rerun(tool.folder / "new/0.json")
    shutil.copy(stored("bench"), tool.folder / "base.json")
    shutil.copy(module("t1_add"), tool.folder / "add.hlo")
    for name in ("out0.npy", "y.npy"):
        shutil.copy(module("t1_add").with_name("arg0.npy"), tool.folder / name)
    (tool.folder / "link.json").symlink_to("new/0.json")
    (tool.folder / "hand.json").write_text('{"waive": ["numa"]}')
    (tool.folder / "stale").mkdir()
    (tool.folder / "stale/out1.npy").write_text("of an earlier run")
    return contents(tool.folder)


@pytest.mark.parametrize(
    "line, cause",
    [
        ("compare base.json new --out new/0.json", "destroy an input"),
        ("compare base.json new --out link.json", "destroy an input"),
        ("fleet rack --out rack/n0.json", "destroy an input"),
        ("fleet rack --write-limits rack/n0.json", "destroy an input"),
        ("fleet rack --write-limits hand.json", "so it is not overwritten"),
        ("fleet rack --write-limits x.json --out ./x.json", "would overwrite"),
        ("check --limits hand.json --out hand.json", "destroy an input"),
        ("gate --base true --new config=hand.json --out hand.json", "destroy an input"),
        ("run add.hlo --input out0.npy --input y.npy", "destroy an input"),
        ("run add.hlo --output-dir stale", "out1.npy"),
    ],
)
def test_an_output_that_would_destroy_something_is_refused(tool, files, line, cause):
    assert cause in tool.run(line, status=2).stderr
    assert contents(tool.folder) == files


def test_fleet_replaces_its_own_files_and_keeps_the_limits_of_other_hardware(tool, files):
    others = [node_report(f"o{i}") for i in range(3)]
    for report in others:
        for device in report["context"]["xla_dev"]["devices"]:
            device["name"] = "Other GPU"
    for rack in (save(tool.folder / "others", others), "rack", "rack"):
        tool.run(f"fleet {rack} --out rack/fleet.json --write-limits rack/limits.json")
    entries = json.loads((tool.folder / "rack/limits.json").read_text())["devices"]
    assert [entry["name"] for entry in entries] == ["Other GPU", "Fake GPU"]


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/stderr", "/dev/fd/{}", "job.log"])
@pytest.mark.parametrize(
    "line",
    [f"bench dispatch {BRIEF} --benchmark_out", "run add.hlo --trace", "fleet rack --write-limits"],
)
def test_a_jobs_log_keeps_its_lines_from_before_and_after(tool, files, line, path):
    with (tool.folder / "job.log").open("wb", buffering=0) as log:
        log.write(b"before\n")
        stream = {"stderr" if "stderr" in path else "stdout": log} if "fd" not in path else {}
        tool.run(line, path.format(log.fileno()), pass_fds=[log.fileno()], **stream)
        log.write(b"after\n")
    text = (tool.folder / "job.log").read_text()
    assert text.startswith("before\n") and text.endswith("after\n") and "{" in text


@pytest.mark.parametrize("line", ["bench dispatch --min-time 100s", "check"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR1, signal.SIGXCPU])
def test_a_run_that_measured_nothing_keeps_the_earlier_report(tool, files, line, number):
    with tool.start(f"{line} --out base.json", fake="") as process:
        if line == "check":
            wait_until(lambda: children(process.pid), interval=0.001)
        else:
            process.stdout.readline()
        process.send_signal(number)
        process.communicate(timeout=60)
    assert process.returncode == 128 + number
    report = json.loads((tool.folder / "base.json").read_text())
    measured = any(
        c["device"] is not None and c["status"] == "pass" for c in report.get("checks", [])
    )
    assert measured or contents(tool.folder) == files

import json
import shutil
import subprocess

import pytest
from checking import check, fleet, result
from conftest import BUILD, fake_environment, parse_report


def mpirun(tool, ranks, line, environment=None):
    if not shutil.which("mpirun"):
        pytest.skip("Open MPI is not installed")
    flags = "--allow-run-as-root --oversubscribe --bind-to none"
    if ") 4." in subprocess.check_output(["mpirun", "--version"], text=True):
        flags += " --mca oob_tcp_if_include lo --mca orte_abort_on_non_zero_status 0"
    else:  # Version 5 refuses to be held to the loopback interface.
        flags += " --host localhost --runtime-options error-nonzero-status=false"
    command = [
        "mpirun",
        *flags.split(),
        "-n",
        str(ranks),
        BUILD / "xla-dev",
        "check",
        *line.split(),
    ]
    return subprocess.run(
        command, cwd=tool.folder, env=environment, capture_output=True, text=True, timeout=300
    )


def reports(tool):
    return [parse_report(path.read_text()) for path in sorted((tool.folder / "reports").iterdir())]


def cards(report):
    return [device["uuid"][-1] for device in report["context"]["xla_dev"]["devices"]]


def test_ranks_share_a_nodes_devices_out_and_fleet_joins_their_reports(tool):
    line = "--level 2 --memory-share 5% --node-name n1 --out reports/%h-%r.json"
    mpirun(tool, 2, line, fake_environment("devices=4,bitflip@3"))
    assert sorted(path.name for path in tool.folder.glob("reports/*")) == ["n1-0.json", "n1-1.json"]
    assert [(cards(r), r["verdict"]) for r in reports(tool)] == [
        (["0", "2"], "pass"),
        (["1", "3"], "fail"),
    ]
    joined = fleet(tool, "reports", status=1)
    assert (joined["hosts"], joined["devices"]) == (1, 4)
    assert [(f["device"], f["name"]) for f in joined["failures"]] == [(3, "copies")]


def test_ranks_that_must_share_a_device_take_turns(tool):
    run = mpirun(
        tool, 3, "--platform host --duration 1s --memory-share 1% --out reports/%h-%r.json"
    )
    assert run.returncode == 0, run.stdout + run.stderr
    ends = sorted(report["context"]["xla_dev"]["finished"] for report in reports(tool))
    assert len(ends) == 3 and ends[1] - ends[0] > 1 and ends[2] - ends[1] > 1
    assert fleet(tool, "reports")["devices"] == 1


def test_ranks_may_not_overwrite_each_other(tool):
    assert "put %r in the name" in mpirun(tool, 2, "--platform host --out %h.json").stderr


def srun_environment(local, **more):
    variables = dict(
        PROCID=4 + local,
        LOCALID=local,
        NODEID=2,
        NTASKS=6,
        STEP_NUM_TASKS=6,
        JOB_ID=7,
        STEP_ID=0,
        STEP_TASKS_PER_NODE="1,3,2(x1)",
    )
    slurm = {f"SLURM_{key}": str(value) for key, value in variables.items()}
    return {**fake_environment("devices=4"), **slurm, "SLURMD_NODENAME": "gpu07", **more}


def test_slurms_variables_give_the_rank_the_node_and_the_share(tool):
    tool.run("check --out %h-%r-100%%.json", env=srun_environment(1))
    assert cards(json.loads((tool.folder / "gpu07-5-100%.json").read_text())) == ["1", "3"]


def test_a_rank_that_was_given_its_own_devices_checks_them_all(tool):
    report = check(tool, "--strict", env=srun_environment(1, CUDA_VISIBLE_DEVICES="2,3"))
    assert cards(report) == ["2", "3"] and result(report, "device_count", None)["status"] == "pass"


def test_junit_tells_the_first_devices_of_two_ranks_apart(tool):
    for local in (0, 1):
        tool.run("check --out %r.xml", env=srun_environment(local, CUDA_VISIBLE_DEVICES=str(local)))
    assert 'classname="gpu07.rank5.cuda:0"' in (tool.folder / "5.xml").read_text()

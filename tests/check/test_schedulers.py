"""The wrappers in deploy/. Slurm's are tried on real daemons, which the test starts on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, fake_environment
from sysroots import Sysroot, address, xid

DEPLOY = ROOT / "deploy"
PATH = os.environ["PATH"] + ":/usr/sbin"


def settings(root):
    """What /etc/default/xla-dev would hold."""
    fake = fake_environment("devices=2")
    own = {"XLA_DEV": str(BUILD / "xla-dev"), "XLA_DEV_FLAGS": root.flags()}
    return own | {name: fake[name] for name in ("LD_LIBRARY_PATH", "FAKE_CUDA")}


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_node_problem_detector_gets_its_three_answers(tmp_path):
    (rule,) = json.loads((DEPLOY / "node-problem-detector.json").read_text())["rules"]
    root = Sysroot(tmp_path)

    def answer(**more):
        done = run(DEPLOY / Path(rule["path"]).name, *rule["args"], env=settings(root) | more)
        return done.returncode, done.stdout.split()[0]

    assert answer() == (0, "ok")
    assert answer(XLA_DEV="absent") == answer(XLA_DEV_FLAGS="--typo") == (2, "not")
    root.log(xid(79))
    assert answer() == (1, "xid79")


def test_a_gpu_that_the_driver_does_not_see_is_a_fault_unless_it_is_by_design(tmp_path):
    root = Sysroot(tmp_path)
    for device in range(3):
        root.pci(address(device), **{"vendor": "0x10de", "class": "0x030200"})
    command = DEPLOY / "passive-check", "30s"
    assert run(*command, "--expect-devices", "2", env=settings(root)).returncode == 0
    done = run(*command, env=settings(root))
    assert done.returncode == 1 and "2 devices visible, of 3" in done.stdout

    # Something else that is unsettled must not hide it.
    (tmp_path / "dev/kmsg").unlink()
    assert run(*command, "--expect-devices", "2", env=settings(root)).returncode == 3
    assert run(*command, env=settings(root)).returncode == 1


def test_nhc_is_told_the_reason(tmp_path):
    root = Sysroot(tmp_path)
    script = 'die() { echo "die $*"; }; log() { echo "$*"; }; source "$0"; check_xla_dev "$1"'
    command = "bash", "-c", script, DEPLOY / "xla-dev.nhc", DEPLOY / "passive-check"
    assert run(*command, env=settings(root), check=True).stdout == ""
    root.log(xid(79))
    done = run(*command, env=settings(root))
    assert done.returncode == 1 and done.stdout.startswith("die 1 xid79 cuda:1")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Cluster:
    """One node, whose scripts give the wrappers their settings and count their runs."""

    def __init__(self, folder, stack, hook, wrapper):
        self.folder, self.root = folder, Sysroot(folder / "root")
        self.environment = {"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}
        variables = settings(self.root) | {"SLURM_CONF": folder / "slurm.conf"}
        exports = " ".join(f"{name}='{value}'" for name, value in variables.items())
        script = f"{exports} '{DEPLOY / wrapper}'\nstatus=$?\necho >>{folder}/runs\nexit $status"
        (folder / "hook").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "hook").chmod(0o755)
        (folder / "runs").touch()
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        (folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={socket.gethostname().split(".")[0]}(127.0.0.1)
            SlurmctldPort={free_port()}
            SlurmdPort={free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthInfo=socket={folder}/munge
            StateSaveLocation={folder}
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            MailProg=/bin/true
            HealthCheckInterval=1
            {hook}={folder}/hook
            NodeName=gpu01 NodeAddr=127.0.0.1
            PartitionName=all Nodes=gpu01 Default=YES
        """)
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "log", "pid", "seed")]
        self.start(stack, "munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        wait_until((folder / "munge").exists)
        self.start(stack, "slurmctld", "-D")
        self.start(stack, "slurmd", "-D", "-N", "gpu01")
        wait_until(lambda: self.node() == "idle none")

    def start(self, stack, *command):
        log = stack.enter_context((self.folder / f"{command[0]}.out").open("w"))
        daemon = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        stack.enter_context(daemon)
        stack.callback(daemon.kill)

    def run(self, *command):
        return run(*command, env=self.environment, cwd=self.folder, timeout=90).stdout.strip()

    def node(self):
        return self.run("sinfo", "--noheader", "--format=%T %E")

    def await_check(self, command=("true",)):
        """Until one has begun and ended after this call."""
        runs = (self.folder / "runs").stat().st_size + (command == ("true",))
        self.run(*command)
        wait_until(lambda: (self.folder / "runs").stat().st_size > runs)


@pytest.fixture
def start_cluster():
    if os.geteuid() != 0 or not all(shutil.which(n, path=PATH) for n in ("slurmctld", "munged")):
        pytest.skip("it needs root, Slurm and MUNGE")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        yield lambda hook, wrapper: Cluster(folder, stack, hook, wrapper)


def test_slurms_health_check_drains_with_its_reason_and_keeps_anothers(start_cluster):
    cluster = start_cluster("HealthCheckProgram", "slurm-health-check")
    cluster.root.log(xid(31))
    cluster.await_check()
    assert cluster.node() == "idle none"

    cluster.run("scontrol", "update", "NodeName=gpu01", "State=DRAIN", "Reason=new fans")
    cluster.root.log(xid(79))
    cluster.await_check()
    assert cluster.node() == "drained new fans"

    cluster.run("scontrol", "update", "NodeName=gpu01", "State=RESUME")
    wait_until(lambda: "xid79 cuda:1" in cluster.node())
    assert cluster.node().startswith("drained")


def test_slurms_epilog_drains_after_the_job_that_met_a_fault(start_cluster):
    cluster = start_cluster("Epilog", "slurm-epilog")
    job = "sbatch", "--wrap=true"
    cluster.await_check(job)
    wait_until(lambda: cluster.node() == "idle none")
    cluster.root.log(xid(48))
    cluster.await_check(job)
    assert "xid48 cuda:1" in cluster.node()

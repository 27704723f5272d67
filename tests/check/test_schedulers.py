"""The wrappers in deploy/. Slurm's are tried on real daemons, which the test starts on loopback."""

import json
import os
import re
import shutil
import socket
import string
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, fake_environment
from sysroots import Sysroot, address, xid

DEPLOY = ROOT / "deploy"
PATH = os.environ["PATH"] + ":/usr/sbin"


def settings(root, fake="devices=2"):
    """What /etc/default/xla-dev would hold."""
    driver = fake_environment(fake)
    own = {"XLA_DEV": str(BUILD / "xla-dev"), "XLA_DEV_FLAGS": root.flags()}
    return own | {name: driver[name] for name in ("LD_LIBRARY_PATH", "FAKE_CUDA")}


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


def test_a_node_with_no_gpu_passes_unless_one_is_expected_or_on_its_bus(tmp_path):
    root = Sysroot(tmp_path)
    root.pci("0000:00:01.0", vendor="0x8086")
    command, environment = (DEPLOY / "passive-check", "30s"), settings(root, "init=100,devices=0")
    assert run(*command, env=environment).returncode == 0
    assert run(*command, "--expect-devices", "8", env=environment).returncode == 1
    root.pci(address(0), **{"vendor": "0x10de", "class": "0x030200"})
    assert run(*command, env=environment).returncode == 1


def test_a_node_without_a_temporary_folder_is_still_checked(tmp_path):
    environment = settings(Sysroot(tmp_path), "ecc") | {"TMPDIR": "none"}
    assert run(DEPLOY / "passive-check", "30s", env=environment).returncode == 1


@pytest.mark.parametrize("wrapper", ["passive-check", "slurm-health-check", "slurm-epilog"])
def test_a_dry_run_says_what_it_would_do_and_passes(tmp_path, wrapper):
    done = run(DEPLOY / wrapper, "--dry-run", env=settings(Sysroot(tmp_path), "ecc"))
    assert done.returncode == 0 and done.stdout.startswith("dry run, would drain: ecc cuda:0")


def test_a_dry_run_that_is_set_to_false_is_off(tmp_path):
    environment = settings(Sysroot(tmp_path), "ecc") | {"XLA_DEV_DRY_RUN": "false"}
    assert run(DEPLOY / "passive-check", "30s", env=environment).returncode == 1


def test_a_reason_has_no_character_that_a_shell_acts_on(tmp_path):
    root = Sysroot(tmp_path)
    root.port(0, state="1: DOWN", phys_state="2: " + string.punctuation.replace(":", ""))
    (tmp_path / "limits.json").write_text('{"ib_ports": 1}')
    for flags in (["--limits", tmp_path / "limits.json"], ["--limits", string.punctuation]):
        done = run(DEPLOY / "passive-check", "30s", *flags, env=settings(root))
        assert done.returncode != 0 and re.fullmatch(r"[\w .,:/=+%@-]+\n", done.stdout)


# NHC hands a reason, and the end of a run with no failure, to its helpers through eval.
NHC_STAND_IN = """
    die() { eval "$OFFLINE_NODE" "'$2'"; exit "$1"; }
    log() { :; }
    source "$0" && check_xla_dev "$@" && eval "$ONLINE_NODE"
"""


@pytest.fixture(params=["stand-in", "real", "real, forked", "real, forked, all"])
def nhc(request, tmp_path):
    """Runs NHC's check of a node, and gives what NHC then asked of the scheduler."""
    actions = tmp_path / "actions"
    helpers = {f"{name.upper()}_NODE": tmp_path / name for name in ("offline", "online")}
    for helper in helpers.values():
        helper.write_text(f'#!/bin/bash\necho "{helper.name} ${{*: -1}}" >>{actions}\n')
        helper.chmod(0o755)
    program = shutil.which("nhc", path=PATH)
    if request.param != "stand-in" and not program:
        pytest.skip("LBNL NHC is not installed")
    if program:  # Installed, or in its source's folder.
        scripts = Path(program).with_name("scripts")
        shutil.copytree(scripts if scripts.exists() else "/etc/nhc/scripts", tmp_path / "scripts")
        shutil.copy(DEPLOY / "xla-dev.nhc", tmp_path / "scripts")

    def check(root, *flags):
        actions.write_text("")
        words = [str(DEPLOY / "passive-check"), *flags]
        command = "bash", "-c", NHC_STAND_IN, DEPLOY / "xla-dev.nhc", *words
        if request.param != "stand-in":
            (tmp_path / "nhc.conf").write_text(f"* || check_xla_dev {' '.join(words)}\n")
            variables = helpers | {"CONFDIR": tmp_path, "LOGFILE": "-"}
            variables |= {"NHC_RM": "pbs", "NHC_CHECK_FORKED": int("forked" in request.param)}
            variables |= {"NHC_CHECK_ALL": int("all" in request.param)}
            command = program, *(f"{name}={value}" for name, value in variables.items())
        run(*command, env=settings(root) | helpers, start_new_session=True)
        return actions.read_text()

    return check


@pytest.mark.parametrize("number", [48, 74, 79, 95, 119])
def test_nhc_drains_with_the_whole_reason(tmp_path, nhc, number):
    root = Sysroot(tmp_path)
    root.log(xid(number))
    line = run(DEPLOY / "passive-check", "30s", env=settings(root)).stdout
    assert line.startswith(f"xid{number} cuda:1") and nhc(root) == f"offline {line}"


def test_nhc_resumes_a_sound_node_and_leaves_an_unknown_one_alone(tmp_path, nhc):
    root = Sysroot(tmp_path)
    assert nhc(root).startswith("online")
    assert nhc(root, "--limits", "none.json") == ""
    assert nhc(root, "--dry-run", "--expect-devices", "8") == ""
    (tmp_path / "dev/kmsg").unlink()
    assert nhc(root) == ""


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

    def __init__(self, folder, stack, hook, wrapper, **more):
        self.folder, self.root = folder, Sysroot(folder / "root")
        self.environment = {"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}
        variables = settings(self.root) | {"SLURM_CONF": folder / "slurm.conf"} | more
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

    def comment(self):
        return "".join(re.findall("Comment=(.*)", self.run("scontrol", "show", "node", "gpu01")))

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
        yield partial(Cluster, folder, stack)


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


def test_slurm_shows_an_unknown_result_and_a_capped_drain_in_the_comment(start_cluster):
    cluster = start_cluster("HealthCheckProgram", "slurm-health-check", XLA_DEV_MOST_DRAINS=0)
    cluster.run("scontrol", "update", "NodeName=gpu01", "Comment=rack 4")
    (cluster.root.path / "dev/kmsg").unlink()
    wait_until(lambda: cluster.comment().startswith("rack 4 [xla-dev: unsettled kernel_log"))
    cluster.root.reboot()
    wait_until(lambda: cluster.comment() == "rack 4")
    cluster.root.log(xid(79))
    wait_until(lambda: "not drained" in cluster.comment() and "xid79" in cluster.comment())
    assert cluster.node() == "idle none"


def test_slurms_epilog_drains_after_the_job_that_met_a_fault(start_cluster):
    cluster = start_cluster("Epilog", "slurm-epilog")
    job = "sbatch", "--wrap=true"
    cluster.await_check(job)
    wait_until(lambda: cluster.node() == "idle none")
    cluster.root.log(xid(48))
    cluster.await_check(job)
    assert "xid48 cuda:1" in cluster.node()

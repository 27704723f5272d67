"""Starts ranks as a launcher would: on loopback, or on hosts in network namespaces."""

import os
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from conftest import BUILD, FAKE_CUDA, fake_environment, isolated

has_gloo = "libgloo" in subprocess.getoutput(f"ldd {BUILD / 'xla-dev'}")
needs_gloo = pytest.mark.skipif(not has_gloo, reason="this build has no Gloo")
needs_nccl = pytest.mark.skipif(
    not (FAKE_CUDA / "libnccl.so.2").exists(), reason="the fake NCCL needs nccl.h"
)
on_both = pytest.mark.parametrize(
    "fake", [pytest.param(None, marks=needs_gloo), pytest.param("devices=2", marks=needs_nccl)]
)


def start_rank(folder, line, rank, size, fake=None, prefix=(), **variables):
    environment = dict(os.environ if fake is None else fake_environment(f"node={rank},{fake}"))
    environment |= {"RANK": str(rank), "WORLD_SIZE": str(size), **variables}
    words = [*line.format(rank=rank).split(), *(["--platform", "host"] if fake is None else [])]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(
        [*prefix, BUILD / "xla-dev", *isolated(words)],
        cwd=folder,
        env=environment,
        text=True,
        **pipes,
    )


def finish(processes):
    """Gives the exit statuses, and all that was printed."""
    with ExitStack() as stack:
        for process in processes:
            stack.enter_context(process)
            stack.callback(process.kill)
        text = " ".join(" ".join(p.communicate(timeout=240)[0].split()) for p in processes)
    assert "fake CUDA driver" not in text
    return [process.returncode for process in processes], text


class Rack:
    """Hosts on one switch. A shaper sets the rate at which each sends."""

    def __init__(self, name):
        self.name = name

    def shape(self, host, megabits):
        shape(f"{self.name}{host}", "eth0", megabits)

    def launch(self, folder, line, hosts):
        """Starts a rank on each of `hosts`, apart from those that are None."""
        ranks = []
        for rank, host in enumerate(hosts):
            if host is None:
                continue
            local = {"LOCAL_RANK": hosts[:rank].count(host), "LOCAL_WORLD_SIZE": hosts.count(host)}
            ranks.append(
                start_rank(
                    folder,
                    f"{line} --node-name n{host}",
                    rank,
                    len(hosts),
                    prefix=("ip", "netns", "exec", f"{self.name}{host}"),
                    **{name: str(value) for name, value in local.items()},
                )
            )
        return finish(ranks)

    def move_behind_uplink(self, hosts, megabits):
        """To a second switch. With a rate of 0, no cable joins it to the first."""
        links = f"ip -n {self.name}switch link"
        run(f"{links} add br1 up type bridge")
        for host in hosts:
            run(f"{links} set v{host} master br1")
        if megabits > 0:
            run(f"{links} add up0 up master br0 type veth peer up1")
            run(f"{links} set up1 up master br1")
            for end in ("up0", "up1"):
                shape(f"{self.name}switch", end, megabits)


def shape(namespace, device, megabits):
    shaper = f"root tbf rate {megabits}mbit burst 64kb latency 50ms"
    run(f"tc -n {namespace} qdisc replace dev {device} {shaper}")


def run(line):
    subprocess.run(line.split(), check=True, capture_output=True)


@contextmanager
def make_rack(hosts, megabits):
    rack = Rack(f"xla-dev-{os.getpid()}-")
    switch = f"{rack.name}switch"
    with ExitStack() as stack:
        try:
            for name in (switch, *(f"{rack.name}{host}" for host in range(hosts))):
                run(f"ip netns add {name}")
                stack.callback(run, f"ip netns delete {name}")
            run(f"ip -n {switch} link add br0 up type bridge")
            for host in range(hosts):
                own = f"{rack.name}{host}"
                run(
                    f"ip -n {switch} link add v{host} up master br0 type veth peer eth0 netns {own}"
                )
                run(f"ip -n {own} address add 10.77.0.{host + 1}/24 dev eth0")
                run(f"ip -n {own} link set eth0 up")
                run(f"ip -n {own} link set lo up")
                rack.shape(host, megabits)
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"network namespaces cannot be made here: {error}")
        yield rack

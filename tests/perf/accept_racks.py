#!/usr/bin/env python3
"""Follows the manual's recipe for accepting a rack, on made-up nodes with the fake driver.

Exits with 1 unless one rack's 13 faults are all named, with nothing else, and 20 sound racks pass.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("XLA_DEV_BUILD", Path(__file__).resolve().parents[2] / "build"))
NODES = 16
RECIPE = "check --level 3 --strict --expect-devices 2 --out reports/%h-%r-%t.json"
SHORTENED = "--duration 1s"


@dataclass
class Node:
    finding: str = ""  # The name under which `fleet` should give its fault.
    fake: str = ""
    log: str = "Linux"
    ports: tuple[int, ...] = (400, 400)  # In Gb/s, and 0 for a port that is down.


FAULTS = [
    Node("ib_ports", ports=(400, 0)),
    Node("ib_rate", ports=(400, 100)),
    Node("ib_ports", ports=(400,)),
    Node("xid", log="NVRM: Xid (PCI:fa4e:1b:00): 95, pid=7"),
    Node("host_errors", log="{1}[Hardware Error]: event severity: fatal"),
    Node("device_count", "devices=1"),
    Node("ecc", "ecc@1"),
    Node("memory_pattern", "bad_cell"),
    Node("link_width", "narrow_link@1"),
    Node("nvlink", "nvlink"),
    Node("throttle", "throttle@1"),
    Node("tensor_cores", "bad_tensor"),
    Node("memory_bandwidth", "slow_memory@1"),
]


def check_node(folder: Path, number: int, node: Node) -> None:
    root = folder / f"n{number}"
    files = {"dev/kmsg": f"4,0,0,-;{node.log}"}
    for adapter, rate in enumerate(node.ports):
        port = f"sys/class/infiniband/mlx5_{adapter}/ports/1"
        files[f"{port}/state"] = "4: ACTIVE" if rate else "1: DOWN"
        files[f"{port}/rate"] = f"{rate} Gb/sec (4X NDR)"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    fake = {
        "LD_LIBRARY_PATH": str(BUILD / "tests/fake_cuda"),
        "FAKE_CUDA": f"devices=2,node={number},{node.fake}",
    }
    line = f"{RECIPE} {SHORTENED} --node-name {root.name} --sysroot {root} --state {root}/record"
    command = [str(BUILD / "xla-dev"), *line.split()]
    subprocess.run(command, cwd=folder, env=os.environ | fake, capture_output=True, check=False)


def mistakes(folder: Path, faults: list[Node]) -> list[str]:
    """The hosts of which `fleet` says something else than was planted."""
    nodes = faults + [Node()] * (NODES - len(faults))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check_node, [folder] * NODES, range(NODES), nodes))
    (folder / "hosts.txt").write_text(f"n[0-{NODES - 1}]\n")
    command = [str(BUILD / "xla-dev"), "fleet", "reports", "--hosts", "hosts.txt", "--out", "-"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    report = json.loads(done.stdout)
    findings = [
        one for kind in ("failures", "oddities", "outliers", "unsettled") for one in report[kind]
    ]
    wrong = [] if done.returncode == bool(faults) else [f"exit status {done.returncode}"]
    for number, node in enumerate(nodes):
        host = f"n{number}"
        names = {one["name"] for one in findings if one["host"] == host}
        is_named = node.finding in names and host in report["bad_hosts"]
        if not (is_named if node.finding else not names):
            wrong.append(f"{host}: {sorted(names)}, and not {node.finding or 'nothing'}")
    return wrong


def main() -> int:
    missed = False
    for faults in (FAULTS, *[FAULTS[:0]] * 20):
        with tempfile.TemporaryDirectory() as scratch:
            wrong = mistakes(Path(scratch), faults)
        print(f"{len(faults)} faults planted: {wrong or 'all is right'}", flush=True)
        missed = missed or bool(wrong)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Measures `check --passive` on the fake driver, which leaves out the real NVML's own time.

Each capture that is named as an argument must be healthy, and is checked 20 times at each level.
Exits with 1 if a target is missed.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
XID = "4,1,1,-;NVRM: Xid (PCI:fa4e:1b:00): {}, pid=7, name=python\n"


def make_tree(root: Path) -> None:
    """A node with 8 InfiniBand ports and 256 PCIe devices."""
    files = {"dev/kmsg": "6,0,0,-;Linux\n"}
    for number in range(8):
        port = f"sys/class/infiniband/mlx5_{number}/ports/1"
        files |= {f"{port}/state": "4: ACTIVE", f"{port}/rate": "400 Gb/sec (4X NDR)"}
        files |= {f"{port}/counters/{name}": "0" for name in ("link_downed", "symbol_error")}
    for bus in range(256):
        for kind in ("fatal", "nonfatal", "correctable"):
            files[f"sys/bus/pci/devices/fa4e:{bus:02x}:00.0/aer_dev_{kind}"] = "TOTAL_ERR_COR 0"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def check(settings: str, flags: str) -> tuple[int, float]:
    """Gives the exit status and the seconds."""
    fake = {"LD_LIBRARY_PATH": str(ROOT / "build/tests/fake_cuda"), "FAKE_CUDA": settings}
    command = [str(ROOT / "build/xla-dev"), "check", "--oneline", "--strict", *flags.split()]
    start = time.monotonic()
    done = subprocess.run(command, env=os.environ | fake, stdout=subprocess.DEVNULL, check=False)
    return done.returncode, time.monotonic() - start


def two_processes_mebibytes() -> float:
    """An upper bound: the command and one worker run at a time."""
    return 2 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def largest_record(root: Path, checks: int) -> int:
    """In bytes, on a node that never reboots. Each check meets a new flap and a new Xid."""

    def check_once(number: int) -> int:
        port = root / f"sys/class/infiniband/mlx5_{number % 8}/ports/1"
        (port / "counters/link_downed").write_text(str(number % 250))
        (root / "dev/kmsg").write_text(XID.format(200 + number))
        repair = "--repaired cuda:1" if number % 1000 == 999 else "--passive"
        check("devices=8", f"{repair} --sysroot {root} --state {root}/record")
        return (root / "record").stat().st_size

    return max(map(check_once, range(checks)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", nargs="*")
    parser.add_argument("--checks", type=int, default=2000, help="how many to fill the record with")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        make_tree(root)
        flags = f"--sysroot {root} --state {root}/record"
        passive = f"--passive {flags}"
        runs = [check("devices=8", passive) for _ in range(20)]
        seconds, memory = max(run[1] for run in runs), two_processes_mebibytes()
        print(f"8 cards, the slowest of 20: {seconds:.2f} s, at most {memory:.0f} MiB")
        met = seconds < 2 and memory < 64 and not any(run[0] for run in runs)

        block = 99 * "6,1,1,-;veth1: renamed from eth0, and entered the forwarding state\n"
        block += XID.format(31)
        times = []
        for megabytes in (10, 100):
            with (root / "dev/kmsg").open("w") as log:
                log.writelines(block for _ in range(megabytes * 10**6 // len(block)))
                log.write(XID.format(79))
            status, seconds = check("devices=8", passive)
            print(f"a log of {megabytes} MB: {seconds:.2f} s, {two_processes_mebibytes():.0f} MiB")
            times.append(seconds)
            met = met and status == 1
        met = met and times[1] < 12 * times[0]

        make_tree(root)
        (root / "record").unlink()
        for deadline, mode in ((2, passive), (4, f"--level 1 {flags}")):
            status, seconds = check("devices=8,nvml_hang@3", f"{mode} --deadline {deadline}s")
            print(f"a hung card, {mode.split()[0]}: {seconds:.2f} s of {deadline}")
            met = met and status == 1 and seconds < deadline

        size = largest_record(root, arguments.checks)
        print(f"the record, at its largest in {arguments.checks} checks: {size / 1024:.0f} KiB")
        met = met and size < 2**20

        for capture in arguments.captures:
            make_tree(root)
            (root / "record").unlink()
            modes = [passive, flags, f"--level 2 --memory-share 2% {flags}"]
            failures = sum(check(f"capture={capture}", mode)[0] != 0 for mode in 20 * modes)
            print(f"{capture}: {failures} of 60 checks did not pass")
            met = met and failures == 0
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Times an all-reduce of 16 MiB between two processes over loopback: ours, bare Gloo and Open MPI.

They take turns. Run scripts/test first. Exits with 1 if ours has under 95% of bare Gloo's speed.
"""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
BYTES = 16 << 20
TURNS = 31


def on_two_ranks(command: str, folder: str) -> list[str]:
    ranks = [
        subprocess.Popen(
            command.format(rank=rank).split(),
            cwd=folder,
            env=os.environ | {"RANK": str(rank), "WORLD_SIZE": "2"},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        for rank in range(2)
    ]
    return [rank.communicate()[0] for rank in ranks]


def ours(folder: str) -> float:
    line = (
        f"--set op=all_reduce --set bytes={BYTES} --set kernel=none --repetitions 1 --min-time 40x"
    )
    meet = "--platform host --rendezvous . --interface lo --out -"
    report = json.loads(on_two_ranks(f"{BUILD}/xla-dev bench collectives {line} {meet}", folder)[0])
    return float(report["benchmarks"][0]["real_time"]) / 1e9


def bare_gloo(folder: str) -> float:
    return max(map(float, on_two_ranks(f"{BUILD}/tests/perf/bare-gloo {{rank}} .", folder)))


def open_mpi(folder: str) -> float:
    over_tcp = "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo"
    command = f"mpirun --allow-run-as-root --oversubscribe -n 2 {over_tcp}".split()
    text = subprocess.check_output(
        [*command, sys.executable, __file__, "rank"], cwd=folder, text=True
    )
    return max(map(float, text.split()))


def be_mpi_rank() -> None:
    mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
    names = ("ompi_mpi_float", "ompi_mpi_op_sum", "ompi_mpi_comm_world")
    handles = [ctypes.byref(ctypes.c_char.in_dll(mpi, name)) for name in names]
    source, target = (ctypes.create_string_buffer(b"\1" * BYTES) for _ in range(2))
    mpi.MPI_Init(None, None)
    for operations in (5, 40):
        start = time.perf_counter()
        for _ in range(operations):
            mpi.MPI_Allreduce(source, target, BYTES // 4, *handles)
    os.write(1, f"{(time.perf_counter() - start) / operations}\n".encode())
    mpi.MPI_Finalize()


def main() -> int:
    if sys.argv[1:] == ["rank"]:
        be_mpi_rank()
        return 0
    times: dict[str, list[float]] = {}
    for _ in range(TURNS):
        for measure in (ours, bare_gloo, open_mpi):
            with tempfile.TemporaryDirectory() as folder:
                times.setdefault(measure.__name__, []).append(measure(folder))
    for name, seconds in times.items():
        print(f"{name}: {BYTES / statistics.median(seconds) / 1e9:.2f} GB/s")
    shares = sorted(bare / own for bare, own in zip(times["bare_gloo"], times["ours"]))
    share = statistics.median(shares)
    print(f"ours has {share:.0%} of bare Gloo's speed ({shares[0]:.0%} to {shares[-1]:.0%})")
    return 0 if share >= 0.95 else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Times a bench report's array transfers through PyTorch, JAX and CuPy, where they are installed.

Each framework runs in a process of its own, after the report was made, so these figures are a
cross-check and not a paired comparison. Exits with 77 if no framework can use the device.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

SIZES = (4 << 10, 1 << 20, 64 << 20)
SKIPPED = 77


@dataclass
class Copies:
    """Each waits for its copy. An upload gives a device array, and a download takes one."""

    upload: Callable[[], Any]
    download: Callable[[Any], Any]


class UnavailableError(Exception):
    pass


def with_torch(data: Any, pinned: bool, platform: str) -> Copies:
    torch = importlib.import_module("torch")
    if platform != "cuda" or not torch.cuda.is_available():
        raise UnavailableError
    source, target = torch.from_numpy(data), torch.zeros(data.size, dtype=torch.uint8)
    if pinned:
        source, target = source.pin_memory(), target.pin_memory()

    def upload() -> Any:
        array = source.to("cuda", non_blocking=True)
        torch.cuda.synchronize()
        return array

    return Copies(upload, lambda array: target.copy_(array).numpy())


def with_jax(data: Any, pinned: bool, platform: str) -> Copies | None:
    jax, numpy = importlib.import_module("jax"), importlib.import_module("numpy")
    try:
        device = jax.devices("gpu" if platform == "cuda" else "cpu")[0]
    except RuntimeError as error:
        raise UnavailableError from error
    if pinned:
        return None
    return Copies(
        lambda: jax.device_put(data, device).block_until_ready(),
        numpy.array if platform != "cuda" else numpy.asarray,
    )


def with_cupy(data: Any, pinned: bool, platform: str) -> Copies:
    cupy, cupyx = importlib.import_module("cupy"), importlib.import_module("cupyx")
    if platform != "cuda" or not cupy.cuda.is_available():
        raise UnavailableError
    source, target = data, data * 0
    if pinned:
        source, target = cupyx.empty_like_pinned(data), cupyx.zeros_like_pinned(data)
        source[:] = data

    def upload() -> Any:
        array = cupy.empty(data.size, dtype=data.dtype)
        array.set(source)
        cupy.cuda.runtime.deviceSynchronize()
        return array

    return Copies(upload, lambda array: array.get(out=target))


FRAMEWORKS: dict[str, Callable[[Any, bool, str], Copies | None]] = {
    "torch": with_torch,
    "jax": with_jax,
    "cupy": with_cupy,
}


def case_name(direction: str, memory: str, size: int) -> str:
    return f"transfer/path:literal/direction:{direction}/memory:{memory}/shape:array/bytes:{size}"


def measure(framework: str, platform: str) -> dict[str, float]:
    """Median nanoseconds by case."""
    numpy = importlib.import_module("numpy")
    medians = {}
    for memory in ("pinned", "pageable"):
        for size in SIZES:
            data = numpy.random.default_rng(size).integers(0, 256, size, dtype="uint8")
            copies = FRAMEWORKS[framework](data, memory == "pinned", platform)
            if copies is None:
                continue
            times: dict[str, list[int]] = {"h2d": [], "d2h": []}
            for _ in range(30):
                start = time.perf_counter_ns()
                # A new array each time: JAX keeps the host copy of one that it has downloaded.
                array = copies.upload()
                middle = time.perf_counter_ns()
                arrived = copies.download(array)
                times["d2h"].append(time.perf_counter_ns() - middle)
                times["h2d"].append(middle - start)
            if not numpy.array_equal(arrived, data):
                sys.exit(f"{framework} returned wrong data for {size} bytes")
            for direction, samples in times.items():
                medians[case_name(direction, memory, size)] = statistics.median(samples[5:])
    return medians


def print_table(columns: dict[str, dict[str, float]]) -> None:
    print(f"{'median microseconds':28}" + "".join(f"{title:>12}" for title in columns))
    for direction in ("h2d", "d2h"):
        for memory in ("pinned", "pageable"):
            for size in SIZES:
                times = [
                    column.get(case_name(direction, memory, size)) for column in columns.values()
                ]
                if any(times):
                    cells = "".join(f"{t / 1e3:12.1f}" if t else f"{'-':>12}" for t in times)
                    print(f"{direction} {memory:9}{size:>13} B{cells}")


def compare(report_path: str) -> int:
    report = json.loads(Path(report_path).read_text(encoding="utf-8"))
    columns = {"xla-dev": {summary["name"]: summary["p50_ns"] for summary in report["summaries"]}}
    # By default JAX would take most of a GPU that may be shared.
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    failed = False
    for framework in FRAMEWORKS:
        if importlib.util.find_spec(framework) is None:
            print(f"{framework}: not installed")
            continue
        command = [
            sys.executable,
            __file__,
            "--measure",
            framework,
            report["context"]["xla_dev"]["platform"],
        ]
        run = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=False)
        if run.returncode == 0:
            columns[framework] = json.loads(run.stdout.splitlines()[-1])
        else:
            failed |= run.returncode != SKIPPED
            print(
                f"{framework}: {'cannot use the device' if run.returncode == SKIPPED else 'failed'}"
            )
    if len(columns) > 1:
        print_table(columns)
    else:
        print("no framework could be timed")
    return 1 if failed else 0 if len(columns) > 1 else SKIPPED


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["--measure"]:
        try:
            print(json.dumps(measure(*arguments[1:])))
        except UnavailableError:
            return SKIPPED
        return 0
    if len(arguments) != 1:
        sys.exit("usage: peer_copies.py REPORT.json")
    return compare(arguments[0])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

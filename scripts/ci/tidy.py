#!/usr/bin/env python3
"""Runs clang-tidy on every file that has been built, except those that passed unchanged before."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-19"
GENERATED = r"xla_dev_(precompiled|protos)\.dir"


@dataclass
class Unit:
    source: Path
    build: Path
    command: str
    inputs: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def built_units(build: Path) -> list[Unit]:
    """Ninja knows every header that the compiler read for each object."""
    inputs: dict[Path, list[Path]] = {}
    for block in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        paths = [(build / line.strip()).resolve() for line in block.splitlines()[1:]]
        if paths:
            inputs[paths[0]] = paths
    return [
        Unit(source, build, entry["command"], inputs[source])
        for entry in json.loads((build / "compile_commands.json").read_text())
        if (source := Path(entry["file"]).resolve()) in inputs
        and not re.search(GENERATED, entry["command"].rpartition(" -o ")[2])
    ]


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def key_of(unit: Unit, version: str) -> str:
    """The same in any checkout with the same contents."""
    configs = [c for folder in unit.source.parents if (c := folder / ".clang-tidy").exists()]
    command = unit.command.replace(str(unit.build), "").replace(str(ROOT), "")
    command = command.replace(" -Werror ", " ")
    # A unity file only lists its parts, by paths that differ between checkouts.
    inputs = [path for path in unit.inputs if unit.build not in path.parents]
    parts = [version, command, *sorted({digest(path) for path in configs + inputs})]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def passes(unit: Unit, stamp: Path) -> bool:
    # The commands are GCC's, with warning options that Clang need not know.
    # GCC reports deprecations too, and not those inside its own std::stable_sort.
    warnings = ["no-unknown-warning-option", "no-deprecated-declarations", "thread-safety"]
    extra = [f"--extra-arg=-W{warning}" for warning in warnings]
    # Clang takes neither GCC's precompiled header nor its tuning parameters.
    flags = re.sub(r"-include \S+cmake_pch.hxx|--param=\S+| -o \S+ -c .*", "", unit.command)
    command = [TIDY, "--quiet", *extra, str(unit.source), "--", *shlex.split(flags)[1:]]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument(
        "builds", type=Path, nargs="+", help="a unit that they share is checked once"
    )
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    units = [unit for build in options.builds for unit in built_units(build.resolve())]
    if not units:
        sys.exit("nothing has been built, so there is nothing to check")

    version = output_of(TIDY, "--version").splitlines()[0]
    stamps = {options.cache / key_of(unit, version): unit for unit in units}
    stale = [(unit, stamp) for stamp, unit in stamps.items() if not stamp.exists()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(lambda job: passes(*job), stale)).count(False)
    print(f"clang-tidy: {len(stamps)} units, {len(stale)} checked anew, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

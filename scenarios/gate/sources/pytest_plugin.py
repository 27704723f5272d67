"""What `xla-dev gate --harness pytest` loads into pytest.

pytest's flags cannot select tests by their exact names, and pytest-benchmark's file does not say
that a test failed. The names to run are in the file `request` beside this one. Each line of the
file `answer` there is a kind, a name and a message, separated by tabs.
"""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import xla_dev_repeating
import xla_dev_waiting

HERE = Path(__file__).parent


def answer(kind: str, name: str = "", message: str = "") -> None:
    with (HERE / "answer").open("a", encoding="utf-8", errors="replace") as file:
        print(kind, name, " ".join(message.split()), sep="\t", file=file)


answer("loaded")


# As a wrapper, this hook runs before pytest-cov's, which starts to measure coverage.
@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Iterator[None]:
    options = early_config.known_args_namespace
    if hasattr(options, "numprocesses"):
        args.append("-n0")  # pytest-benchmark measures nothing in xdist's workers.
    if hasattr(options, "no_cov"):
        options.no_cov = True
        args.append("--no-cov")
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    if not hasattr(config.option, "benchmark_compare"):
        return
    # The gate does the comparing, and wants no files or profiles.
    for name in ("compare", "compare_fail", "save", "autosave", "histogram", "cprofile"):
        setattr(config.option, f"benchmark_{name}", None)
    if calls := os.environ.get("XLA_DEV_GATE_CALLS"):
        xla_dev_repeating.install(int(calls))
    else:
        xla_dev_waiting.install()


def is_benchmark(item: Any) -> bool:
    return "benchmark" in getattr(item, "fixturenames", ())


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    if not config.option.collectonly:
        wanted = set((HERE / "request").read_text(encoding="utf-8").split("\n"))
        items[:] = [item for item in items if item.nodeid in wanted]


def pytest_collection_finish(session: Any) -> None:
    for item in filter(is_benchmark, session.items):
        answer("name", item.nodeid)


def cause_of(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1]).replace("Skipped: ", "", 1)
    if hasattr(report.longrepr, "reprcrash"):
        return str(report.longrepr.reprcrash.message).partition("\n")[0]
    lines = str(report.longrepr).splitlines() or [""]
    return next((line[1:] for line in lines if line.startswith("E ")), lines[-1])


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        answer("uncollected", report.nodeid, cause_of(report))
    elif report.skipped:
        answer("left out", report.nodeid, cause_of(report))


def pytest_runtest_logreport(report: Any) -> None:
    rounds = xla_dev_waiting.compilations_by_round
    if len(rounds) > 1:  # The first round may be the one that warms up.
        answer("compilations", report.nodeid, str(min(rounds)))
    rounds.clear()
    if report.failed or report.skipped:
        answer("failed" if report.failed else "skipped", report.nodeid, cause_of(report))


def pytest_sessionfinish() -> None:
    answer("finished")


# Naming the CPU takes pytest-benchmark up to a second in each process, and both sides have one CPU.
@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_generate_machine_info() -> dict[str, str]:
    return {"python_version": platform.python_version()}


# The commit of the current folder need not be that of the code.
@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_generate_commit_info() -> dict[str, str]:
    return {}

"""What `xla-dev gate --harness pytest` loads into pytest.

pytest's flags cannot select tests by their exact names, and pytest-benchmark's file does not say
that a test failed. The names to run are in the file `request` beside this one. Each line of the
file `answer` there is a kind, a name and a message, separated by tabs.
"""

from __future__ import annotations

import inspect
import platform
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

HERE = Path(__file__).parent


def answer(kind: str, name: str = "", message: str = "") -> None:
    with (HERE / "answer").open("a", encoding="utf-8", errors="replace") as file:
        print(kind, name, " ".join(message.split()), sep="\t", file=file)


answer("loaded")


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--xla-dev-tree", default="")
    parser.addoption("--xla-dev-users-tree", default="")


def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> None:
    if early_config.pluginmanager.hasplugin("xdist"):
        args.append("-n0")  # pytest-benchmark measures nothing in xdist's workers.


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


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed or report.skipped:
        answer("failed" if report.failed else "skipped", report.nodeid, cause_of(report))


def is_shared_code(name: str, file: Path, tree: Path, users_tree: Path) -> bool:
    """Whether a module of the project comes from somewhere other than this side's checkout."""
    if tree in file.parents:
        return False
    if not {"site-packages", "dist-packages"} & set(file.parts):
        return users_tree in file.parents and Path(sysconfig.get_path("stdlib")) not in file.parents
    return "." not in name and any(
        (top / folder / source).exists()
        for top in (tree, Path.cwd())
        for folder in (".", "src", "python", "lib")
        for source in (f"{name}.py", f"{name}/__init__.py")
    )


def files_of_modules() -> Iterator[tuple[str, Path]]:
    for name, module in sorted(sys.modules.copy().items()):
        # getattr would make a lazy module load itself.
        file = inspect.getattr_static(module, "__file__", None)
        if isinstance(file, str) and not name.startswith("__") and name != __name__:
            yield name, Path(file).resolve()


def pytest_sessionfinish(session: Any) -> None:
    answer("finished")
    options = session.config.option
    if options.xla_dev_tree:
        trees = Path(options.xla_dev_tree).resolve(), Path(options.xla_dev_users_tree).resolve()
        for name, file in files_of_modules():
            if is_shared_code(name, file, *trees):
                answer("shared", name, str(file))


# Naming the CPU takes pytest-benchmark up to a second in each process, and both sides have one CPU.
@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_generate_machine_info() -> dict[str, str]:
    return {"python_version": platform.python_version()}


# The commit of the current folder need not be that of the code.
@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_generate_commit_info() -> dict[str, str]:
    return {}

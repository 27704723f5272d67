"""NVIDIA's libraries where only the python3 on the PATH knows of them."""

import json
import sys

import pytest
from conftest import FAKE_CUDA, fake_environment, module

PRODUCT = f"bench hlo --hlo {module('t2_dot')} --repetitions 1 --min-time 1ms --out -"
# The fake driver then supports only CUDA 12, whose libraries a later toolkit lacks.
OLDER_DRIVER = "cuda=12080"


def install(packages):
    for name in ("cublas", "nvrtc"):
        (packages / "nvidia" / name / "lib").mkdir(parents=True)
        (packages / f"nvidia/{name}/lib/lib{name}.so.12").symlink_to(FAKE_CUDA / f"lib{name}.so")


@pytest.fixture
def run(tool):
    """Runs the tool with a python3 that is no active environment, and that logs who starts it."""
    if (FAKE_CUDA / "libcublas.so.12").exists():
        pytest.skip("this toolkit has the libraries of CUDA 12")
    python = tool.folder / "bin/python3"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\necho $PPID | tee -a askers\nexec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)

    def run(line, fake, status=0):
        environment = fake_environment(fake)
        environment |= {"VIRTUAL_ENV": "", "CONDA_PREFIX": "", "PYTHONPATH": "packages:."}
        environment["PATH"] = f"{python.parent}:{environment['PATH']}"
        return tool.run(line, fake=fake, env=environment, status=status)

    return run


def test_python_is_asked_once_in_a_process_for_libraries_that_are_nowhere_else(tool, run):
    install(tool.folder / "packages")
    (device,) = json.loads(run(PRODUCT, OLDER_DRIVER).stdout)["context"]["xla_dev"]["devices"]
    assert "NVRTC" in device["compiler"] and "cuBLAS" in device["product_library"]
    askers = (tool.folder / "askers").read_text().split()
    assert askers and len(askers) == len(set(askers))


def test_the_current_folder_supplies_neither_a_library_nor_a_module(tool, run):
    install(tool.folder)
    (tool.folder / "glob.py").write_text("open('imported', 'w')")
    assert "cuBLAS is missing" in run(PRODUCT, OLDER_DRIVER, status=2).stderr
    assert (tool.folder / "askers").exists() and not (tool.folder / "imported").exists()


def test_neither_libraries_that_are_found_nor_a_passive_check_start_python(tool, run):
    run(PRODUCT, "")
    (tool.folder / "limits.json").write_text('{"waive": ["kernel_log"]}')
    run("check --passive --state state --limits limits.json", OLDER_DRIVER)
    assert not (tool.folder / "askers").exists()

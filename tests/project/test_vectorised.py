"""A loop that the compiler stops vectorising still gives right results, several times later."""

import platform
import re
import shutil
import subprocess

import pytest
from conftest import BUILD

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64"
    or not shutil.which("objdump")
    or "CMAKE_BUILD_TYPE:STRING=Release" not in (BUILD / "CMakeCache.txt").read_text(),
    reason="needs objdump, and a release build for x86-64",
)


@pytest.fixture(scope="module")
def functions():
    command = ["objdump", "--disassemble", "--demangle", "--no-show-raw-insn", BUILD / "xla-dev"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [function.partition("\n")[::2] for function in listing.split("\n\n")]


@pytest.mark.parametrize(
    "name",
    [
        "::MixAvx2",
        *(
            f"N_AVX2::.*::{loop}<.*scalar::{operation}<{number}>"
            for loop in ("Map", "Reduce")
            for operation in ("Add", "Multiply", "Maximum", "Minimum")
            for number in ("float", "double", "int")
        ),
    ],
)
def test_a_kernel_of_the_host_uses_vector_registers(functions, name):
    assert any("%ymm" in code for heading, code in functions if re.search(name, heading))

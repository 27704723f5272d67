"""Under .ci/run, a skip fails the run unless its reason is on a list."""

import os
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, allowed_skips

LIST = ROOT / "tests/allowed_skips.txt"
PYTHON_SKIPS = {
    "call": "def test_it(): pytest.skip(REASON)",
    "mark": "@pytest.mark.skipif(True, reason=REASON)\ndef test_it(): pass",
    "fixture": "@pytest.fixture\ndef part(): pytest.skip(REASON)\ndef test_it(part): pass",
    "module": "pytest.skip(REASON, allow_module_level=True)",
}


def skip_in(folder, way, reason, allowed):
    """Runs a suite that skips a test. Gives whether it passed, and what it printed."""
    command = [BUILD / "tests/xla-dev-skipping"]
    if way in PYTHON_SKIPS:
        head = "import os, pytest\nREASON = os.environ['REASON']\n"
        (folder / "test_skips_one.py").write_text(head + PYTHON_SKIPS[way])
        (folder / "test_passes.py").write_text("def test_it(): pass")
        command = [sys.executable, "-m", "pytest", "-rs", "-p", "conftest"]
    variables = {
        "REASON": reason,
        "XLA_DEV_ALLOWED_SKIPS": str(allowed),
        "PYTHONPATH": f"{ROOT}/tests:{ROOT}/tests/support",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    run = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=120
    )
    return run.returncode == 0, run.stdout


@pytest.mark.parametrize("way", [*PYTHON_SKIPS, "GoogleTest"])
def test_only_a_listed_reason_may_skip(tmp_path, way):
    passed, said = skip_in(tmp_path, way, "network namespaces cannot be made here: EPERM", LIST)
    assert passed and "EPERM" in said
    passed, said = skip_in(tmp_path, way, "this build has no Gloo", LIST)
    assert not passed and f"{LIST} does not allow this skip: this build has no Gloo" in said


@pytest.mark.parametrize("way", ["call", "GoogleTest"])
def test_any_reason_may_skip_without_a_list_and_none_with_a_missing_one(tmp_path, way):
    assert skip_in(tmp_path, way, "this build has no Gloo", "")[0]
    assert not skip_in(tmp_path, way, "needs two cores", tmp_path / "absent.txt")[0]


def test_each_listed_reason_is_one_that_a_test_gives():
    """Otherwise a reworded reason would fail only on the machines that skip for it."""
    paths = [path for kind in ("py", "cc") for path in (ROOT / "tests").rglob(f"*.{kind}")]
    sources = "".join(path.read_text() for path in paths if path.name != "test_skips.py")
    assert [reason for reason in allowed_skips(LIST) if f'"{reason}' not in sources] == []

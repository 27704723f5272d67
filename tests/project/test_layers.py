import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.parametrize(
    ("file", "include", "allowed"),
    [
        ("lib/xla_dev/base/a.cc", '"xla_dev/base/a.h"', True),
        ("lib/xla_dev/base/a.cc", '"xla_dev/jit/tensor.h"', False),
        ("lib/xla_dev/base/a.cc", "<cuda.h>", False),
        ("lib/xla_dev/jit/a.cc", '"system/filter.h"', False),
        ("reports/gate/a.cc", '"scenarios/gate/gate.h"', False),
        ("scenarios/gate/a.cc", '"reports/policy/policy.h"', True),
        ("scenarios/gate/a.cc", '"reports/check/limits.h"', False),
        ("scenarios/worker/a.cc", '"scenarios/bench/catalog.h"', False),
    ],
)
def test_the_layer_check_holds_includes_to_the_arrows(tmp_path, file, include, allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {include}\n")
    command = [sys.executable, ROOT / "scripts/ci/check_layers.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == (0 if allowed else 1)
    assert f"{0 if allowed else 1} faults" in result.stdout

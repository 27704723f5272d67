"""The scripts of tests/profile/cases.py, and what `profile` should say of each."""

import ast
from pathlib import Path

CASES = Path(__file__).resolve().parents[1] / "profile/cases.py"
CAUSES = (
    "recompile",
    "compile",
    "eager",
    "call_overhead",
    "host_wait",
    "transfer",
    "no_donation",
    "host_code",
    "slow_op",
)


def cause_of(case):
    return next((cause for cause in CAUSES if case.startswith(cause + "_")), None)


def marked_lines():
    """For each case, the lines that may be blamed. A sound script has none."""
    text = CASES.read_text()
    marked = {i for i, line in enumerate(text.splitlines(), 1) if line.endswith("# loses")}
    return {
        node.name: marked & set(range(node.lineno, node.end_lineno + 1))
        for node in ast.parse(text).body
        if isinstance(node, ast.FunctionDef) and (cause_of(node.name) or "sound" in node.name)
    }


def names_its_loss(case, report):
    first = next(iter(report["findings"]), {})
    return first.get("cause") == cause_of(case) and first["line"] in marked_lines()[case]

"""What the tests of report and of its pages share."""

import json

from conftest import ROOT

STORED = ROOT / "tests/data/reports"
KINDS = ["bench", "gate", "compare", "history", "check", "fleet", "profile", "bisect"]
# Markup, a formula and an end of each context that a name may be put in.
AWKWARD = "=1+1,\"'></svg></style><script>document.title='run'</script><img src=x>&amp;"


def stored(kind):
    return STORED / f"{kind}-format-1.json"


def load(kind):
    return json.loads(stored(kind).read_text())


def write(path, report):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(report))
    return path


def with_awkward_text(value, key=""):
    """Puts AWKWARD before every text that comes from a user or a machine."""
    if isinstance(value, dict):
        is_check = {"status", "fleet_median", "median"} & value.keys() and "ratio" not in value
        return {
            k: v if is_check and k == "name" else with_awkward_text(v, k) for k, v in value.items()
        }
    if isinstance(value, list):
        return [with_awkward_text(item, key) for item in value]
    free = "name run_name host_name host host_names message text command uuid warnings group"
    free += " label commit hardware from to subject evidence advice file program shape lane"
    free += " benchmark summary reason"
    return AWKWARD + value if isinstance(value, str) and key in free.split() else value


def rerun(path):
    """The stored bench report, as another run that measured the same."""
    report = load("bench")
    report["context"]["date"] = "2026-12-26T00:00:00+00:00"
    write(path, report)
    return path

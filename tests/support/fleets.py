"""Made-up reports of check, for the tests of fleet."""

import json
from datetime import datetime, timedelta

from checking import result
from measure_fleet import node_report, save  # noqa: F401


def healthy(count, prefix="n"):
    return [node_report(f"{prefix}{i}") for i in range(count)]


def devices(report):
    return report["context"]["xla_dev"]["devices"]


def failing(report, name="memory_pattern", device=1, **more):
    result(report, name, device).update(status="fail", message="it is broken", **more)
    return report


def earlier(report, **by):
    date = datetime.fromisoformat(report["context"]["date"]) - timedelta(**by or {"hours": 1})
    report["context"]["date"] = date.isoformat()
    return report


def log(tool, *reports):
    (tool.folder / "all.log").write_text("".join(json.dumps(report) + "\n" for report in reports))
    return "all.log"


def found(report, kind):
    return [(entry["host"], entry["device"], entry["name"]) for entry in report[kind]]

"""What the tests of check and fleet share."""

import json

from conftest import parse_report


def check(tool, line, *more, **options):
    return parse_report(tool.run(f"check --out - {line}", *more, **options).stdout)


def fleet(tool, *words, **options):
    return parse_report(tool.run("fleet --out -", *words, **options).stdout)


def with_status(report, status):
    """Leaves out the checks that do not apply."""
    return [c for c in report["checks"] if c["status"] == status and c.get("applies", True)]


def only(report, status="fail"):
    (found,) = with_status(report, status)
    return found


def named(checks):
    return {(c["name"], c["device"]) for c in checks}


def result(report, name, device=0):
    (found,) = [c for c in report["checks"] if (c["name"], c["device"]) == (name, device)]
    return found


def limits(tool, settings):
    (tool.folder / "limits.json").write_text(json.dumps(settings))
    return "--limits", "limits.json"

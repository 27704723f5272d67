"""What the tests of gate and compare share."""

import json

from conftest import parse_report


def row(name, time, **more):
    return {"name": name, "iterations": 9, "real_time": time, "time_unit": "ns", **more}


def save(path, rows, **context):
    """`rows` is a list of rows, or maps names to times."""
    if isinstance(rows, dict):
        rows = [row(name, time) for name, time in rows.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"context": {"num_cpus": 2, **context}, "benchmarks": rows}))
    return path


def compare(tool, *words, **options):
    return parse_report(tool.run("compare --out -", *words, **options).stdout)


def by_name(report, key):
    return {entry["name"]: entry.get(key) for entry in report["comparisons"]}


def verdicts(report):
    return by_name(report, "verdict")


def flat(text):
    """Undoes the wrapping of lines."""
    return " ".join(text.split())


def gate(tool, *words, **options):
    return parse_report(tool.run("gate --out -", *words, **options).stdout)

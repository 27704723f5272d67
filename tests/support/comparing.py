"""What the tests of gate, compare and history share."""

import json
import shlex

from conftest import BUILD, parse_report

SCRIPTED = BUILD / "tests/scripted"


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


def scripted(tool, side, times, **habits):
    path = tool.folder / f"{side}.json"
    path.write_text(json.dumps({"times": times, **habits}))
    return shlex.join([str(SCRIPTED), str(path)])


def sides(tool, base, new, both=None, **new_habits):
    both = both or {}
    commands = (
        scripted(tool, "base", base, **both),
        scripted(tool, "new", new, **both, **new_habits),
    )
    return ["--base", commands[0], "--new", commands[1]]


def calls(tool, side):
    lines = (tool.folder / f"{side}.json.log").read_text().splitlines()
    return [" ".join(json.loads(line)) for line in lines if "list_tests" not in line]


def pair(tool, base, new):
    return save(tool.folder / "a.json", base), save(tool.folder / "b.json", new, date="later")


def policy(tool, settings):
    text = settings if isinstance(settings, str) else json.dumps(settings)
    (tool.folder / "policy.json").write_text(text)
    return "--policy", "policy.json"

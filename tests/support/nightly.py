"""What the tests of history share."""

import random

from conftest import parse_report
from histories import write_night


def nights(tool, context=lambda night: {}, **series):
    """Each keyword is a benchmark, with its level on each night. None is a night without it."""
    draw = random.Random(1)
    paths = []
    for night, levels in enumerate(zip(*series.values())):
        times = {k: v * draw.gauss(100, 1) for k, v in zip(series, levels) if v is not None}
        paths.append(write_night(tool.folder / "runs", night, times, **context(night)))
    return paths


def history(tool, *words, status=0):
    return parse_report(tool.run("history runs --out -", *words, status=status).stdout)


def steps(report, key="steps"):
    return [(step["name"], step["index"], step["status"]) for step in report[key]]

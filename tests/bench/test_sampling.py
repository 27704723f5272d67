"""How long bench goes on. It runs alone: other tests would make a group too costly to repeat."""

from conftest import parse_report


def test_by_default_a_group_is_measured_until_it_is_sure(tool):
    report = parse_report(tool.run("bench dispatch --min-time 1ms --out -").stdout)
    ratios = [one for one in report["summaries"] if "ratio" in one]
    (processes,) = {one["pairs"] for one in ratios}
    widest = max((one["high"] - one["low"]) / 2 / one["ratio"] for one in ratios)
    cases = len(report["summaries"])
    left_out = report["context"]["xla_dev"]["settings"]["repetitions_left_out"] // cases
    assert 6 <= processes + left_out <= 24
    assert processes == 24 or left_out or widest <= 0.05

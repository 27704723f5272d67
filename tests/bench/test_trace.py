import itertools
import json
from collections import defaultdict

import pytest
from conftest import BRIEF, module, repetitions

STEP = "streams --set upload=1MiB --set multiply_adds=100000"


def read_trace(path):
    """Gives the slices by their process's name and their stream, and the arrows' pairs of ends."""
    events = json.loads(path.read_text())["traceEvents"]
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    tracks = {(e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
    slices, arrows = defaultdict(lambda: defaultdict(list)), defaultdict(dict)
    for event in events:
        if event["ph"] == "X":
            assert (event["pid"], event["tid"]) in tracks
            slices[names[event["pid"]]][event["tid"]].append(event)
    for event in (e for e in events if e["ph"] in "sf"):
        track = slices[names[event["pid"]]][event["tid"]]
        (under,) = [s for s in track if s["ts"] <= event["ts"] <= s["ts"] + s["dur"]]
        arrows[event["id"]][event["ph"]] = under
    for track in (track for streams in slices.values() for track in streams.values()):
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(track))
    return slices, [(ends["s"], ends["f"]) for ends in arrows.values()]


def test_each_stream_is_a_track_and_each_wait_an_arrow(tool, fake):
    tool.report(STEP, "--trace", "t.json", fake=fake)
    slices, arrows = read_trace(tool.folder / "t.json")
    single, multi = slices.values()
    assert [s["cat"] for s in single[1][:3]] == ["upload", "kernel", "download"]
    assert len(single) == 1 and len(multi) >= 3
    assert all(len({s["cat"] for s in track}) == 1 for track in multi.values())
    assert {("upload", "kernel"), ("kernel", "download")} <= {
        (a["cat"], b["cat"]) for a, b in arrows
    }
    assert all(a["tid"] != b["tid"] and a["ts"] <= b["ts"] for a, b in arrows)


def test_the_traced_turn_is_no_part_of_the_samples(tool):
    report = tool.report("dispatch --min-time 5000x --trace t.json")
    assert {row["iterations"] for row in repetitions(report)} == {5000}
    slices, _ = read_trace(tool.folder / "t.json")
    (track,) = slices["dispatch/kind:round_trip"].values()
    assert len(track) == 6


def test_every_scenario_can_be_traced_within_the_bound(tool, fake):
    tool.run(f"bench --quick {BRIEF} --set bytes=4k --trace t.json", fake=fake)
    slices, _ = read_trace(tool.folder / "t.json")
    assert {"streams", "recovery", "transfer", "launch"} <= {n.split("/")[0] for n in slices}
    assert max(sum(map(len, streams.values())) for streams in slices.values()) <= 512
    assert list(tool.folder.glob("xla-dev-bench-*.json"))


def test_a_report_keeps_a_timeline_of_both_modes_without_the_flag(tool):
    single, multi = tool.report(STEP)["timelines"]
    assert "mode:single" in single["name"] and "mode:multi" in multi["name"]
    assert {span["stream"] for span in single["spans"]} == {1}
    assert len(single["spans"]) == len(multi["spans"])


def test_run_traces_a_second_run_and_gives_the_same_outputs(tool, fake):
    tool.run("run --output-dir plain", module("t2_mlp"), fake=fake)
    assert "t.json" in tool.run("run --trace t.json", module("t2_mlp"), fake=fake).stdout
    assert (tool.folder / "out0.npy").read_bytes() == (tool.folder / "plain/out0.npy").read_bytes()
    (streams,) = read_trace(tool.folder / "t.json")[0].values()
    assert {"upload", "kernel", "download"} <= {s["cat"] for t in streams.values() for s in t}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bench --out a.json --trace ./a.json", "would overwrite the report"),
        ("bench --hlo m=m.hlo --trace m.hlo", "destroy an input"),
        ("bench --trace missing/t.json", "No such file"),
        ("run m.hlo --trace m.hlo", "destroy an input"),
        ("run m.hlo --trace out0.npy", "one of the outputs"),
    ],
)
def test_a_trace_replaces_nothing_else(tool, line, message):
    (tool.folder / "m.hlo").write_text(module("t1_add").read_text())
    assert message in tool.run(line, status=2).stderr
    assert [path.name for path in tool.folder.iterdir()] == ["m.hlo"]

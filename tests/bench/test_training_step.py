"""A module as the kernel of streams, with state that stays on the device."""

import json

import numpy as np
import pytest
from conftest import errors, repetitions

STEP = """HloModule step{}
ENTRY main {{
  w = f32[1000] parameter(0)  m = f32[500] parameter(1)  batch = f32[1000] parameter(2)
  new_w = f32[1000] add(w, batch)  new_m = f32[500] negate(m)
  loss = f32[1] slice(new_w), slice={{[0:1]}}
  ROOT all = (f32[1], f32[1000], f32[500]) tuple(loss, new_w, new_m)
}}"""
ALIASES = ", input_output_alias={ {1}: (0, {}, may-alias), {2}: (1, {}, must-alias) }"


def moved(tool, header, line="", **options):
    (tool.folder / "m.hlo").write_text(STEP.format(header))
    report = tool.report(f"streams --hlo m.hlo {line}", **options)
    ((upload, download),) = {
        (r["params"]["upload"], r["params"]["download"]) for r in repetitions(report)
    }
    return upload, download


@pytest.mark.parametrize(
    ("header", "line", "expected"),
    [
        ("", "", (10_000, 6004)),
        ("", "--set resident=2", (4000, 4)),
        (ALIASES, "", (4000, 4)),
        (ALIASES, "--set donated=move", (10_000, 6004)),
        (", buffer_donor={ (1, {}) }", "", (8000, 4004)),
        (", buffer_donor={ (7, {}) }", "", (10_000, 6004)),
        (", input_output_alias={ {1}: (2, {}) }", "--set resident=2", (0, 2004)),
    ],
)
def test_only_what_is_not_state_moves(tool, header, line, expected):
    assert moved(tool, header, line) == expected


def test_a_step_may_move_nothing_at_all(tool, fake):
    (tool.folder / "m.hlo").write_text(
        "HloModule m, input_output_alias={ {}: (0, {}) }\n"
        "m { x = f32[9] parameter(0)  y = f32[9] negate(x) }"
    )
    rows = repetitions(tool.report("streams --hlo m.hlo", fake=fake), upload=0, download=0)
    assert len(rows) == 4 and all(row["name"].endswith("/donated:stay") for row in rows)


def test_hundreds_of_outputs_share_a_few_streams(tool, fake):
    count = 300
    lines = "\n".join(f"y{i} = f32[1] slice(x), slice={{[{i}:{i + 1}]}}" for i in range(count))
    result = (
        f"all = ({', '.join(['f32[1]'] * count)}) tuple({', '.join(f'y{i}' for i in range(count))})"
    )
    (tool.folder / "m.hlo").write_text(f"m {{ x = f32[{count}] parameter(0)\n{lines}\n{result} }}")
    report = tool.report(
        "streams --hlo m.hlo --set mode=multi --repetitions 1 --trace t.json", fake=fake
    )
    events = json.loads((tool.folder / "t.json").read_text())["traceEvents"]
    tracks = {e["tid"] for e in events if e.get("cat") == "download"}
    # One for each of three chunks, and one that a finished chunk has not yet given back.
    assert not errors(report) and 1 <= len(tracks) <= 4


def test_tracks_are_named_for_their_role_and_slices_for_their_operation(tool, fake):
    moved(tool, ALIASES, "--set mode=multi --trace t.json", fake=fake)
    events = json.loads((tool.folder / "t.json").read_text())["traceEvents"]
    tracks = {e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert {"upload", "compute", "download"} <= tracks
    assert {"add 1000", "negate 500"} <= {e["name"] for e in events if e.get("cat") == "kernel"}


@pytest.mark.parametrize("step", ["--hlo m.hlo", "--set upload=4k --set multiply_adds=10"])
def test_a_loader_and_the_chunks_in_flight_are_axes(tool, fake, step):
    (tool.folder / "m.hlo").write_text(STEP.format(ALIASES))
    report = tool.report(f"streams {step} --set loader=300us --set in_flight=1,2,4", fake=fake)
    rows = repetitions(report, loader=300_000)
    assert {row["params"]["in_flight"] for row in rows} == {1, 2, 4}
    assert all(row["verified"] and row["p50_ns"] >= 300_000 for row in rows)
    assert sum("a loader of 300 µs" in one["text"] for one in report["findings"]) == 3


def test_given_inputs_are_used_checked_and_kept(tool, fake):
    (tool.folder / "m.hlo").write_text("m { x = f32[40,25] parameter(0)  y = f32[40,25] log(x) }")
    np.save(
        tool.folder / "x.npy",
        np.asfortranarray(np.arange(1, 1001, dtype=np.float32).reshape(40, 25)),
    )
    np.save(tool.folder / "short.npy", np.ones(3, np.float32))
    report = tool.report("--hlo m.hlo --input x.npy", fake=fake)
    assert len(repetitions(report, share_not_finite=0)) == 2
    for line, cause in [
        ("--hlo m.hlo --input short.npy", "must be f32[40,25]"),
        ("--hlo m.hlo --input x.npy --input x.npy", "takes 1 input"),
        ("--hlo m.hlo --input /dev/null", "not a plain file"),
        ("--hlo m.hlo --input x.npy --trace x.npy", "destroy an input"),
        ("dispatch --input x.npy", "needs --program or --hlo"),
    ]:
        assert cause in tool.run(f"bench {line}", status=2).stderr

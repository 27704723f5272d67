import pytest
from conftest import HLO, errors, module, repetitions

AXPY = """main {
  x = f32[1000] parameter(0)  y = f32[1000] parameter(1)  unused = f32[500] parameter(2)
  xy = f32[1000] multiply(x, y)  sum = f32[1000] add(xy, y)
}"""


def test_a_module_is_timed_and_becomes_the_kernel_of_streams(tool, fake):
    (tool.folder / "step.hlo").write_text(AXPY)
    report = tool.report("--hlo step.hlo --set resident=0,2 --repetitions 6", fake=fake)
    assert not errors(report)
    assert {row["scenario"] for row in report["benchmarks"]} == {"hlo", "streams"}
    assert {finding["scenario"] for finding in report["findings"]} == {"hlo", "streams"}

    row = repetitions(report, flops=2000)[0]
    assert (row["name"], row["verified"]) == ("hlo/module:step", True)
    assert row["bytes_per_second"] == pytest.approx(1e9 * 12_000 / row["real_time"])
    assert min(row["compile_ns"], row["first_run_ns"], row["flops_per_second"]) > 0
    for resident, upload in ((0, 10_000), (2, 2000)):
        rows = repetitions(report, module="step", resident=resident, upload=upload, download=4000)
        assert {row["params"]["mode"] for row in rows} == {"single", "multi"}


def test_outputs_that_check_little_are_pointed_out(tool):
    (tool.folder / "m.hlo").write_text("m { x = f32[1000] parameter(0)  y = f32[1000] log(x) }")
    report = tool.report("hlo --hlo m.hlo")
    assert repetitions(report)[0]["params"]["share_not_finite"] == pytest.approx(0.5, abs=0.1)
    assert any("infinite or NaN" in note["text"] for note in report["notes"])


def test_labels_are_stems_or_folders_or_given(tool):
    label = 'a "b" <c>'
    modules = ["--hlo", module("t1_add"), "--hlo", module("t1_scalar_and_empty")]
    report = tool.report("hlo", *modules, "--hlo", f"{label}={module('t2_argmax')}")
    labels = {row["params"]["module"] for row in repetitions(report)}
    assert labels == {"t1_add", "t1_scalar_and_empty", label}


def test_a_module_may_come_through_a_pipe(tool):
    with module("t1_broadcast_iota").open() as text:
        assert not errors(tool.report("--hlo piped=/dev/stdin", stdin=text))


@pytest.mark.parametrize("scenario", ["hlo", "streams"])
def test_a_module_that_does_not_compile_is_never_timed(tool, scenario):
    for path, opcode in (
        (module("t3_while"), "while"),
        (HLO / "unsupported/fft/module.hlo", "fft"),
    ):
        error = tool.run(f"bench {scenario} --hlo", path, status=2).stderr
        assert opcode in error
        assert "For real XLA, give it to --program" in error
    assert not list(tool.folder.iterdir())

    report = tool.report(f"{scenario} --hlo", module("t1_add"), fake="no_nvrtc", status=1)
    assert all("NVRTC" in row["error_message"] for row in report["benchmarks"])


def test_wrong_results_fail_the_case(tool):
    (tool.folder / "m.hlo").write_text("m { x = s32[300000] parameter(0)  y = s32[300000] not(x) }")
    report = tool.report("--hlo m.hlo", fake="bitflip", status=1)
    assert len(errors(report)) == 3
    assert all("differs from the evaluator's" in error for error in errors(report).values())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("hlo", "needs a program: add --program"),
        ("pool --hlo m.hlo", "a program is for the scenarios streams and hlo"),
        ("--hlo m.hlo --hlo m.hlo", "two modules have the label"),
        ("--hlo =m.hlo", "FILE or LABEL=FILE"),
        ("--hlo m.hlo --set upload=4k", "decides upload"),
        ("--hlo m.hlo --set module=m", "name the programs with --program"),
        ("--hlo m.hlo --set resident=4", "only 3 inputs"),
        ("streams --set resident=1", "needs --program or --hlo"),
        ("--hlo huge.hlo", "does not fit"),
    ],
)
def test_mistakes_are_named(tool, line, cause):
    (tool.folder / "m.hlo").write_text(AXPY)
    (tool.folder / "huge.hlo").write_text("main { x = f32[1000000,1000000] parameter(0) }")
    assert cause in tool.run(f"bench {line}", status=2).stderr


def test_launch_covers_each_axis_by_default_and_any_product_on_request(tool, fake):
    def cases(line):
        report = tool.report(f"launch {line}", fake=fake)
        assert not errors(report)
        return {row["name"].removeprefix("launch/") for row in repetitions(report)}

    assert cases("--quick") > {
        "cache:hit/op:launch/variables:0/shapes:1",
        "cache:hit/op:launch/variables:1/shapes:1",
        "cache:hit/op:compile_run/variables:0/shapes:1",
        "cache:miss/op:launch/variables:0/shapes:1",
    }
    assert cases("--set cache=hit,miss --set op=compile_run --set variables=3 --set shapes=2") == {
        f"cache:{cache}/op:compile_run/variables:3/shapes:2" for cache in ("hit", "miss")
    }


def test_a_result_too_large_for_a_cache_is_right(tool):
    report = tool.report("hlo --hlo", HLO / "speed/axpy/module.hlo")
    assert [row["verified"] for row in repetitions(report)] == [True, True]


def test_a_row_says_what_its_results_were_checked_against(tool):
    (tool.folder / "m.hlo").write_text("""
        add { a = f64[] parameter(0)  b = f64[] parameter(1)  c = f64[] add(a, b) }
        m { x = f64[12000] parameter(0)  all = f64[12000,12000] broadcast(x), dimensions={1}
            zero = f64[] constant(0)
            y = f64[12000] reduce(all, zero), dimensions={1}, to_apply=add }
    """)
    report = tool.report("hlo --repetitions 1 --hlo large=m.hlo --hlo", module("t1_add"))
    assert [r["params"]["checked_against"] for r in repetitions(report)] == [
        "first run",
        "evaluator",
    ]
    assert "checked only against its first run" in report["notes"][0]["text"]

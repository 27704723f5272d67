"""Gates programs whose times are real, so these tests need the machine to themselves."""

from comparing import gate, verdicts
from conftest import BUILD, ROOT, fake_environment, parse_report


def test_a_real_program_with_three_times_the_work_regresses(tool):
    planted = BUILD / "tests/planted"
    words = ["--base", planted, "--new", f"{planted} --extra=200", "--filter", "compute"]
    assert verdicts(gate(tool, *words, status=1)) == {"compute/real_time": "regressed"}


def test_the_gate_suite_is_short_and_runs(tool, fake):
    names = tool.run("bench --suite gate --list", fake=fake).stdout.split()
    assert 5 <= len(names) <= 10
    assert [s["name"] for s in tool.report("--suite gate", fake=fake)["summaries"]] == names
    assert "--set" in tool.run("bench --suite gate --set bytes=4", fake=fake, status=2).stderr


def test_gates_xla_dev_itself(tool):
    bench = f"{BUILD / 'xla-dev'} bench hlo --platform host --hlo m={ROOT}/tests/data/hlo"
    words = [
        "--base",
        f"{bench}/cases/t1_add/module.hlo",
        "--new",
        f"{bench}/cases/t2_mlp/module.hlo",
    ]
    report = gate(tool, *words, "--min-time", "1ms", status=1)
    assert "regressed" in verdicts(report).values()
    assert report["context"]["xla_dev"]["platform"] == "host"


def test_a_case_that_fails_on_the_device_is_named_and_platforms_are_not_mixed(tool):
    bench = f"{BUILD / 'xla-dev'} bench --suite gate --filter=memcpy.*h2d|enqueue --platform"
    options = {"env": fake_environment()}
    words = ["--base", f"{bench} host", "--new", f"{bench} cuda"]
    assert "different platforms" in tool.run("gate", *words, status=2, **options).stderr
    words = ["--base", f"{bench} cuda", "--new", f"env FAKE_CUDA=bitflip {bench} cuda"]
    (entry,) = gate(tool, *words, "--filter", "h2d", status=1, **options)["comparisons"]
    states = [{one["state"] for one in entry[f"{side}_samples"]} for side in ("base", "new")]
    assert entry["verdict"] == "failed" and states == [{"measured"}, {"failed"}]


def test_both_sides_do_the_work_that_base_calibrated(tool):
    bench = f"{BUILD / 'xla-dev'} bench streams --platform host --set mode=single"
    bench += " --set upload=4k --set compute=200us"
    with tool.start(
        "gate --out - --min-time 1ms --repetitions 1 --threshold 500%",
        "--base",
        bench,
        "--new",
        bench,
    ) as process:
        (entry,) = parse_report(process.communicate()[0])["comparisons"]
    samples = entry["base_samples"] + entry["new_samples"]
    assert (
        len({sample["figures"]["multiply_adds"][0] for sample in samples}) == 1 and "ratio" in entry
    )

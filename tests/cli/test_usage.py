import json
import os
import subprocess

import pytest
from conftest import BUILD
from plugins import JAX_BIN, PluginTool, needs_jax, needs_plugin


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bnech", "did you mean 'bench'"),
        ("bench tranfser", "did you mean 'transfer'"),
        ("bench --qiuck", "did you mean '--quick'"),
        ("bench --set byts=4k", "did you mean 'bytes'"),
        ("bench pool --set bytes=4k", "belongs to the scenario transfer"),
        ("bench --set path=litteral", "did you mean 'literal'"),
        ("bench --set bytes", "AXIS=VALUE"),
        ("bench --set bytes=", "no value"),
        ("bench --set bytes=4k,", "is not a size"),
        ("bench --set bytes=0", "below the least"),
        ("bench --set bytes=-4", "negative"),
        ("bench --set bytes=900TiB", "does not fit"),
        ("bench --set upload=900TiB", "does not fit"),
        ("bench --set upload=5", "not a multiple of 4 B"),
        ("bench --set compute=12", "needs a unit"),
        ("bench --set compute=1ms --set compute_ratio=2", "not both"),
        ("bench --set threads=1000000", "above the limit"),
        ("bench transfer --set memory=pinned", "no pinned memory"),
        ("bench --filter nothing", "matches no case"),
        ("bench --filter a{1,32767}", "not a regular expression"),
        ("bench --filter ((a{255}){255}){255}", "not a regular expression"),
        (r"bench --filter (.*)\1", "not a regular expression"),
        ("bench transfer --set bytes=1,048,576", "begins with a zero"),
        ("bench transfer --set bytes=64Mb", "could mean bits"),
        ("bench streams --set compute=1ms --set multiply_adds=5", "not both"),
        ("bench --filter (", "not a regular expression"),
        ("bench --repetitions 0", "--repetitions"),
        ("bench --min-time soon", "--min-time"),
        ("bench --timeout 0", "--timeout"),
        ("bench --platform tpu", "unknown platform"),
        ("bench --device one", "--device"),
        ("bench --out missing/report.json", "No such file"),
        ("bench --out /proc/report.json", "cannot write"),
        ("bench --out report.txt", "must end in .json"),
        ("bench --out=", "must end in .json"),
        ("bench --out - --benchmark_format=csv", "only one report"),
        ("bench --benchmark_format=yaml", "unknown format"),
        ("list extra", "unexpected argument"),
        ("", "[OPTIONS] [SUBCOMMAND]"),
    ],
)
def test_bad_usage_is_named_before_anything_is_measured(tool, line, message):
    result = tool.run(line, status=2)
    assert message in result.stderr
    assert not result.stdout
    assert not list(tool.folder.iterdir())


def test_a_device_that_is_not_there_is_named(tool):
    assert "the valid range is 0 to 0" in tool.run("bench --device 3", status=4).stderr


@pytest.mark.parametrize("on_xla", [False, pytest.param(True, marks=[needs_plugin, needs_jax])])
def test_the_examples_in_the_help_are_accepted(tool, on_xla):
    examples = [
        line.split(maxsplit=1)[1]
        for line in tool.run("bench --help").stdout.splitlines()
        if line.startswith("  xla-dev bench")
        and on_xla == any(flag in line for flag in ("--plugin", "--program", "--python"))
    ]
    assert len(examples) >= 3
    if on_xla:
        tool = PluginTool(tool.folder, "newest")
        tool.save("step")
        for name, release in ("old", "oldest"), ("new", "newest"):
            (tool.folder / name).symlink_to(JAX_BIN[release].parent)
    for example in examples:
        assert "/" in tool.run(f"{example} --list").stdout


def test_list_shows_the_axes_without_touching_a_device(tool):
    scenarios = json.loads(tool.run("list --json", fake="init=803").stdout)["scenarios"]
    axes = {s["name"]: {axis["name"]: axis.get("values") for axis in s["axes"]} for s in scenarios}
    assert axes["dispatch"] == {"kind": ["round_trip", "enqueue", "event", "callback"]}
    assert {"mode", "upload", "download", "compute"} <= axes["streams"].keys()
    assert "Is borrowing a stream" in tool.run("list").stdout


def test_the_default_sizes_run_from_4_bytes_to_256_mib(tool):
    names = tool.run("bench transfer --list").stdout.split()
    sizes = {int(name.rpartition(":")[2]) for name in names}
    assert (min(sizes), max(sizes)) == (4, 256 << 20)


def test_filters_are_google_benchmarks(tool):
    def names(*flags):
        return tool.run("bench dispatch pool --benchmark_list_tests=true", *flags).stdout.split()

    assert names("--benchmark_filter=kind:e") == ["dispatch/kind:enqueue", "dispatch/kind:event"]
    assert names("--benchmark_filter=-pool|e") == [
        "dispatch/kind:round_trip",
        "dispatch/kind:callback",
    ]
    assert names("--benchmark_filter=all") == names("--benchmark_filter=") == names()
    assert names(r"--filter=threads:\d") == names("--filter=pool/")


def test_the_report_counts_the_cores_that_are_really_available(tool):
    one = {min(os.sched_getaffinity(0))}
    report = tool.report("dispatch pool", preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert report["context"]["xla_dev"]["host"]["cores"] == 1


def test_without_a_driver_the_default_is_the_host_and_cuda_is_refused(tool):
    command = [BUILD / "xla-dev", "devices", "--json"]
    default = subprocess.run(command, capture_output=True, text=True)
    if "this machine has" in default.stderr or '"cuda"' in default.stdout:
        pytest.skip("this machine has an NVIDIA GPU or driver")
    assert json.loads(default.stdout)["platform"] == "host"
    assert "cuda cannot be used" in tool.run("bench --platform cuda", status=4).stderr

"""Finding plug-ins, the scenarios on one, and what a faulty one does to each command."""

import json
import os
import shutil

import numpy as np
import pytest
from conftest import BUILD, errors, parse_report, repetitions
from plugins import CPU_PLUGIN, FAKE_PLUGIN, PluginTool, doubling, needs_plugin, squeezed

pytestmark = needs_plugin


@pytest.fixture
def tool(tmp_path):
    return PluginTool(tmp_path)


def devices(tool, plugin, **options):
    return json.loads(tool.run("devices --json --plugin", plugin, **options).stdout)["devices"]


def test_plugins_are_found_as_jax_finds_them(tool):
    assert devices(tool, "cpu")[0]["plugin_path"] == str(CPU_PLUGIN)

    installed = tool.folder / "site/jax_plugins/xla_cuda13/xla_cuda_plugin.so"
    installed.parent.mkdir(parents=True)
    installed.symlink_to(FAKE_PLUGIN)
    variables = {"PYTHONPATH": "site", "FAKE_PJRT_OPTIONS": "options"}
    assert devices(tool, "cuda", variables=variables)[0]["plugin_path"] == str(installed)
    tool.run("run --platform cuda --device 2", tool.save("step"), variables=variables)
    options = (tool.folder / "options").read_text().split()
    assert options == ["preallocate=0", "preallocate=0", "visible_devices=2"]

    config = {"library_path": str(CPU_PLUGIN), "create_options": {"cpu_device_count": 3}}
    (tool.folder / "mine.json").write_text(json.dumps(config))
    variables = {"PJRT_NAMES_AND_LIBRARY_PATHS": "other:/nowhere,mine:mine.json"}
    assert len(devices(tool, "mine", variables=variables)) == 3
    assert "mine" in tool.run("devices --plugin mien", variables=variables, status=4).stderr


def test_a_gpus_plugin_gets_the_settings_that_jax_would_give_it(tool):
    for name in (
        "jax_plugins/xla_cuda13/xla_cuda_plugin.so",
        "jax_cuda13_plugin/libmosaic_gpu_runtime.so",
    ):
        library = tool.folder / "site" / name
        library.parent.mkdir(parents=True)
        library.symlink_to(FAKE_PLUGIN)
    variables = {
        "PYTHONPATH": "site",
        "FAKE_PJRT": "logs_effort",
        "FAKE_PJRT_OPTIONS": "options",
        "XLA_PYTHON_CLIENT_MEM_FRACTION": ".9",
        "XLA_PYTHON_CLIENT_ALLOCATOR": "cuda_async",
    }
    tool.once(
        "hlo --plugin cuda --set optimization_level=O3 --program",
        tool.save("step"),
        variables=variables,
    )
    assert set((tool.folder / "options").read_text().split()) >= {
        "memory_fraction=0.900000",
        "allocator=cuda_async",
        f"mosaic={library}",
        "effort=0/29",
        "effort=39/29",
    }


def test_a_plugins_file_is_read_from_its_own_folder_and_never_replaced(tool):
    (tool.folder / "vendor").mkdir()
    (tool.folder / "vendor/pjrt_vendor.so").symlink_to(CPU_PLUGIN)
    (tool.folder / "pjrt_vendor.so").write_text("not this one")
    config = tool.folder / "vendor/P.JSON"
    config.write_text('{"library_path": "pjrt_vendor.so"}')
    assert devices(tool, config)
    for line in ("bench hlo --out vendor/P.JSON --program", "run --trace vendor/P.JSON"):
        tool.run(line, tool.save("step"), "--plugin", config, status=2)
    assert "library_path" in config.read_text()
    config.write_text(
        '{"library_path": "pjrt_vendor.so", "create_options": {"cpu_device_count": "2"}}'
    )
    assert "create_options of" in tool.run("devices --plugin", config, status=4).stderr


def test_the_folder_that_it_runs_in_cannot_plant_a_module_or_a_plugin(tool):
    (tool.folder / "pathlib.py").write_text("open('ran', 'w')")
    (tool.folder / "xla_plugins/cpu").mkdir(parents=True)
    (tool.folder / "xla_plugins/cpu/xla_cpu_pjrt.so").symlink_to(FAKE_PLUGIN)
    assert devices(tool, "cpu")[0]["plugin_path"] == str(CPU_PLUGIN)
    assert not (tool.folder / "ran").exists()


def test_an_installed_tool_without_a_plugin_says_how_to_get_one(tool):
    moved = shutil.copy(BUILD / "xla-dev", tool.folder)
    for line in (
        "devices --plugin cpu",
        "check --plugin cpu",
        "run step.mlir",
        "bench --program step.mlir",
    ):
        tool.save("step")
        assert "pip install xla-cpu-pjrt" in tool.run(line, program=moved, status=4).stderr
    assert "jax[cuda13]" in tool.run("run step.mlir --platform cuda", status=4).stderr


@pytest.mark.parametrize("command", ["devices", "bench", "check", "run step.mlir"])
def test_a_file_that_is_no_plugin_is_refused(tool, command):
    tool.save("step")
    library = next(line.split()[-1] for line in open("/proc/self/maps") if "/libm.so" in line)  # noqa: PTH123, SIM115
    for path, cause in (
        (library, "no GetPjrtApi"),
        ("./step.mlir", "cannot be loaded"),
        ("./absent.so", "no file"),
    ):
        assert cause in tool.run(f"{command} --plugin", path, status=2).stderr
    assert not list(tool.folder.glob("*.json"))


def test_versions_that_are_too_old_or_too_new_are_named_and_an_old_one_works(tool):
    for fault, version in (("ancient", "0.20"), ("next_major", "1.81")):
        assert f"version {version}" in tool.run("devices", faults=fault, status=4).stderr
    row = tool.once("hlo --program", tool.save("step"), faults="old")["benchmarks"][0]
    assert row["real_time"] > 0 and "peak_memory_bytes" not in row
    report = tool.once("recovery --set upload_fails=yes", faults="old", status=1)
    assert "lacks PJRT_" in next(iter(errors(report).values()))


def test_a_program_that_is_newer_than_the_plugin_says_so(tool):
    error = tool.run(
        "run", tool.save("new", doubling().replace(".add", ".novelty")), status=2
    ).stderr
    assert "novelty" in error and "StableHLO 1.13.3" in error


def test_the_four_scenarios_run_beside_the_runtimes_and_the_others_are_skipped(tool):
    small = "--quick --set bytes=64KiB --set upload=64KiB --set loader=0,100us"
    report = tool.report(f"--plugin cpu {small} --filter=-fault:")
    assert not errors(report)
    on_plugin = {row["scenario"] for row in repetitions(report, runtime="pjrt")}
    assert on_plugin == {"streams", "recovery", "transfer", "dispatch"}
    assert on_plugin == {one["scenario"] for one in report["findings"] if one.get("runtime")}
    assert {row["scenario"] for row in repetitions(report, compiler="xla-dev")} >= {"transfer"}
    skipped = {one["name"]: one["reason"] for one in report["skipped"]}
    assert "without --plugin" in skipped["pool"]

    for semantics, alignment, copied in (
        ("zero_copy", 64, "no"),
        ("zero_copy", 16, "yes"),
        ("until_done", 64, "yes"),
    ):
        assert repetitions(report, semantics=semantics, alignment=alignment, copied=copied)
    assert repetitions(report, arrays=64, direction="d2h") and repetitions(
        report, order="reordered"
    )
    # The loader's time is a floor that no overlap can beat.
    assert (
        min(row["real_time"] for row in repetitions(report, runtime="pjrt", loader=100e3)) >= 100e3
    )

    (tool.folder / "r.json").write_text(json.dumps(report))
    assert (
        "transfer on the plug-in: How should"
        in tool.run("report r.json --out r.md --out r.html").stdout
        + (tool.folder / "r.md").read_text()
    )
    page = (tool.folder / "r.html").read_text()
    assert "Gain of steps in flight" in page and "Latency in streams on the plug-in" not in page


def test_an_axis_chooses_the_form_that_has_it(tool):
    names = tool.run("bench transfer --plugin cpu --list --set alignment=16,64").stdout.split()
    assert names and all("runtime:pjrt" in name for name in names)
    assert (
        "runtime:pjrt" not in tool.run("bench transfer --plugin cpu --list --set path=raw").stdout
    )
    for line, cause in (
        ("transfer --set semantics=zero_copy", "needs --plugin"),
        ("transfer --plugin cpu --set alignment=24", "power of two"),
        ("pool --plugin cpu", "nothing can run"),
        ("--plugin cpu --platform host", "--platform excludes --plugin"),
        ("--suite gate --plugin cpu", "fixed"),
        (f"--program {tool.save('step')} --set mode=multi", "own runtime"),
        ("--program step.mlir --set xla_no_such_flag=1", "No such compile option"),
        ("--program step.mlir --set xla_cpu_enable_fast_math=maybe", "not a valid bool"),
        ("--program step.mlir --set xla_gpu_autotune_level=0,1", "no effect on cpu"),
    ):
        assert cause in tool.run(f"bench {line}", status=2).stderr


def test_a_sweep_of_flags_checks_each_setting_and_names_the_fastest(tool):
    sweep = f"--program {tool.save('victim')} --set xla_cpu_enable_fast_math=true,false"
    report = tool.report(sweep)
    checks = {
        row["name"]: (row["params"]["checked_against"], row["verified"])
        for row in repetitions(report)
    }
    assert checks == {
        "hlo/module:victim": ("first run", False),
        "hlo/module:victim/xla_cpu_enable_fast_math:true": ("default flags", False),
        "hlo/module:victim/xla_cpu_enable_fast_math:false": ("default flags", False),
    }
    fastest = max(report["summaries"][1:], key=lambda summary: summary["ratio"])
    finding = next(one for one in report["findings"] if "flags" in one["values"])
    assert (finding["low"], finding["high"]) == (fastest["low"], fastest["high"])
    assert finding["values"]["flags"].endswith(fastest["name"].rpartition(":")[2])

    failed = errors(tool.once(sweep, faults="wrong,only_fast_math", status=1))
    assert len(failed) == 2 and all("default flags" in message for message in failed.values())


def test_a_flag_reaches_the_compiler(tool):
    tool.once("--set xla_dump_to=dumped --program", tool.save("step"))
    assert list((tool.folder / "dumped").glob("*step*"))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("abort_on_compile", "signal 6 (Aborted): Check failed: planted"),
        ("abort_later", "Check failed: planted"),
        ("hang", "timed out"),
        ("wrong_later", "differs from the first run's"),
    ],
)
def test_a_fault_costs_only_its_own_cases(tool, fault, cause):
    line = f"--set in_flight=1 --timeout {'3s' if fault == 'hang' else '2m'} --program"
    report = tool.once(
        line, tool.save("victim"), "--program", tool.save("sound"), faults=fault, status=1
    )
    for row in report["benchmarks"]:
        assert (cause in row.get("error_message", "")) == (row["params"]["module"] == "victim")
    assert len(report["benchmarks"]) == 4


def test_a_long_wait_shows_progress_in_a_log(tool):
    line = "bench hlo --timeout 11s --out - --program"
    said = tool.run(line, tool.save("victim"), faults="hang", status=1).stderr
    assert "[10 s]" in said and "victim" in said.partition("[10 s]")[2].splitlines()[0]


def test_run_survives_a_plugin_that_aborts_hangs_or_errs(tool):
    victim = tool.save("victim")
    assert (
        "Check failed: planted"
        in tool.run("run", victim, faults="abort_on_compile", status=1).stderr
    )
    assert "while running" in tool.run("run --timeout 3s", victim, faults="hang", status=1).stderr
    assert not list(tool.folder.glob("*.npy"))

    # Results that change from run to run must not pass for the program's own sensitivity.
    values = np.ones(1000, "f4")
    np.save(tool.folder / "arg0", values)
    np.save(tool.folder / "out0", 2 * values)
    tool.run("run . --output-dir new", faults="")
    for fault in ("wrong", "erratic"):
        assert (
            "result 0 differs" in tool.run("run . --output-dir new", faults=fault, status=1).stderr
        )


def test_no_scenario_passes_wrong_data(tool):
    line = "--set in_flight=1 --set upload=4k --set bytes=4k --set arrays=1 --filter pjrt"
    report = tool.once(line, faults="wrong,all_programs", status=1)
    unfailed = {row["scenario"] for row in report["benchmarks"] if not row.get("error_occurred")}
    assert unfailed == {"transfer"}  # It runs no program.
    assert (
        len(
            errors(
                tool.once(
                    "transfer --set bytes=4k --filter pjrt", faults="wrong,all_downloads", status=1
                )
            )
        )
        == 10
    )
    report = tool.once("recovery --filter pjrt", faults="swallows_errors", status=1)
    assert (
        "although an input had failed" in errors(report)["recovery/runtime:pjrt/upload_fails:yes"]
    )


def test_nothing_waits_or_miscounts_where_a_gpu_would(tool):
    assert not check(tool, faults="gpu_ways")
    step = "--set upload=1MiB --set multiply_adds=100000000 --set in_flight=2"
    report = tool.report(f"recovery streams --filter pjrt {step}", faults="gpu_ways")
    assert not errors(report) and repetitions(report, upload_fails="yes")
    assert not any("keeps the host" in one["text"] for one in report["findings"])

    product = (
        doubling()
        .replace("1000x", "64x64x")
        .replace(
            "add %x, %x : tensor<64x64xf32>",
            "dot %x, %x : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>",
        )
    )
    for faults, is_counted in (("", True), ("gpu_ways", False)):
        (row,) = tool.once("hlo --program", tool.save("product", product), faults=faults)[
            "benchmarks"
        ]
        assert ("share_of_peak_flops" in row) == is_counted


@pytest.mark.skipif("FAKE_PJRT_CUDA" not in os.environ, reason="NVIDIA's plug-in is not named")
def test_nvidias_plugin_compiles_our_programs_and_none_has_an_open_loop(tool):
    variables = {"FAKE_PJRT_OPTIONS": "options"}
    line = "--filter pjrt --set upload=4k --set multiply_adds=1000000 --set bytes=4k"
    assert not errors(tool.once(line, faults="h100", variables=variables))
    line = "hlo --set optimization_level=O1 --set memory_fitting_level=O3 --program"
    assert not errors(tool.once(line, tool.save("step"), faults="h100", variables=variables))
    assert set((tool.folder / "options").read_text().split()) & {
        "h100_loops=open",
        "h100_loops=counted",
    } == {"h100_loops=counted"}


def slices(path):
    events = json.loads(path.read_text())["traceEvents"]
    return {one["name"]: (one["ts"], one["dur"]) for one in events if one["ph"] == "X"}


def test_a_trace_names_each_operation_where_the_plugin_has_a_profiler(tool):
    step, trace = tool.save("step"), tool.folder / "t.json"
    for line in ("run", "bench hlo --repetitions 1 --out - --program"):
        tool.run(line, step, "--trace", trace, faults="profiler")
        assert slices(trace) == {
            "MemcpyH2D": (0, 10),
            "while.3": (20, 100),
            "fusion.7": (30, 40),
            "loop_add_fusion": (200, 50),
            "gemm_fusion": (300, 50),
        }
        result = tool.run(line, step, "--trace", trace)
        assert "no profiler" in result.stdout + result.stderr and len(slices(trace)) == 1
    assert (
        "cannot be read"
        in tool.run("run --trace t.json", step, faults="profiler,garbled_profile", status=1).stderr
    )


def check(tool, line="", **options):
    report = parse_report(tool.run(f"check --out - {line}", **options).stdout)
    return {one["name"]: one for one in report["checks"] if one["status"] != "pass"}


def test_the_real_plugin_passes_its_check_which_says_nothing_of_a_machine(tool):
    assert "14 passed" in squeezed(tool.run("check --plugin cpu --strict --out r.json").stdout)
    assert "plug-in" in tool.run("fleet r.json", status=2).stderr
    assert "--level" in tool.run("check --plugin cpu --level 2", status=2).stderr


@pytest.mark.parametrize(
    ("faults", "failed"),
    [
        ("null_function", {"version"}),
        ("swallows_errors", {"errors"}),
        ("donates_what_is_kept", {"donation"}),
        ("ancient", {"open"}),
        (
            "wrong,all_programs",
            {"compiling", "types", "layouts", "donation", "errors", "all_reduce"},
        ),
    ],
)
def test_each_fault_of_a_plugin_fails_its_own_checks(tool, faults, failed):
    found = check(tool, faults=faults, status=1)
    assert {name: one["status"] for name, one in found.items()} == {
        f"plugin_{name}": "fail" for name in failed
    }


def test_a_plugin_with_a_shorter_f64_gets_a_warning(tool):
    assert "last bits of f64" in check(tool, faults="short_f64")["plugin_types"]["message"]


def test_a_check_that_a_plugin_is_too_old_for_is_no_pass(tool):
    assert list(check(tool, "--device 0", faults="old", status=3)) == [
        "plugin_errors",
        "plugin_all_reduce",
    ]
    (tool.folder / "limits.json").write_text('{"waive": ["plugin_errors"]}')
    check(tool, "--device 0 --limits limits.json", faults="old")

"""What `profile` says of scripts that lose time, and of sound ones."""

import subprocess

import pytest
from conftest import BUILD, ROOT
from plugins import needs_jax
from profile_cases import CASES, cause_of, names_its_loss
from profiler import LOOP, Profiler

pytestmark = needs_jax


@pytest.fixture(params=["oldest", "newest"])
def profiler(request, tmp_path):
    return Profiler(tmp_path, request.param)


@pytest.mark.parametrize(
    ("release", "case", "evidence"),
    [
        ("newest", "recompile_shape", "x changed from float32["),
        ("oldest", "recompile_static", "the static rate changed from 0.0"),
        ("newest", "recompile_anew", "made anew"),
        ("oldest", "compile_unrolled", "150 times while tracing"),
        ("newest", "eager_gradient", "outside jit"),
        ("oldest", "call_overhead_leaves", "3001 leaves, most of them in frozen"),
        ("newest", "host_wait_item", "result 120 times"),
        ("oldest", "transfer_repeated", "The same table"),
        ("newest", "no_donation_buffer", "buffer (48.8 MiB)"),
        ("newest", "host_code_thread", "another thread"),
        ("newest", "host_code_rival", "interpreter's lock"),
        ("newest", "eager_large", "outside jit"),
        ("newest", "eager_disabled", "jax_disable_jit"),
        ("oldest", "slow_op_sort", "The sort"),
    ],
)
def test_the_first_finding_is_the_loss_and_the_cure_ends_it(tmp_path, release, case, evidence):
    profiler = Profiler(tmp_path, release)
    report = profiler.profile(CASES, case, "faulty")
    assert names_its_loss(case, report), report["findings"]
    first = report["findings"][0]
    assert first["file"] == str(CASES) and evidence in first["evidence"]
    assert case != "recompile_shape" or "[(0, LENGTH - x.shape[0]), (0, 0)]" in first["advice"]
    assert report["not_looked_for"] == [] and report["verdict"] == "fail"
    assert report["time"]["unaccounted"] <= 0.05 * report["time"]["wall"]
    cured = profiler.profile(CASES, case, "healthy")
    assert cause_of(case) not in [one["cause"] for one in cured["findings"]]


def test_a_sound_script_gets_its_heaviest_programs_and_their_lines(profiler):
    result = profiler.watch(CASES, "sound_products", "healthy", flags="--out page.html")
    report = profiler.stored()
    assert (report["verdict"], report["findings"]) == ("pass", [])
    assert "nothing worth changing" in " ".join(result.stderr.split())
    assert (report["programs"][0]["name"], report["programs"][0]["calls"]) == ("jit_descend", 60)
    heaviest = report["operations"][0]
    assert (heaviest["kind"], heaviest["count"]) == ("dot", 60)
    assert heaviest["flops"] == pytest.approx(60 * 2 * 512**3, rel=0.05)
    assert heaviest["line"] == profiler.line_of("jnp.tanh(h @ w)", CASES)
    seconds = [one["seconds"] for one in report["operations"]]
    assert seconds == sorted(seconds, reverse=True) and sum(seconds) < report["time"]["wall"]
    page = (profiler.folder / "page.html").read_text()
    assert all(title in page for title in ("wall time", "A few steps", "roofline", "Largest arr"))


def test_running_out_of_memory_names_the_arrays(profiler):
    script = profiler.write("""
        held = jnp.ones((3000, 3000))
        @jax.jit
        def distances(x):
            pairs = x[:, None] - x[None, :]
            return jnp.sort(pairs)[:, 0]
        distances(jnp.arange(2.0**21)).block_until_ready()
    """)
    report = profiler.profile(script, status=1)
    assert f"script.py:{profiler.line_of('arange')}" in report["out_of_memory"]
    lines = {one["shape"]: one["line"] for one in report["arrays"]}
    assert lines["float32[3000,3000]"] == profiler.line_of("held")
    assert report["arrays"][0]["bytes"] >= 2**44
    assert report["arrays"][0]["line"] in map(profiler.line_of, ("pairs =", "jnp.sort"))
    assert report["verdict"] != "pass"


def test_a_missing_hook_is_named_and_nothing_is_called_sound(tmp_path):
    profiler = Profiler(tmp_path)
    script = profiler.write("del sys.modules['xla_dev_shim.programs'].measure\n", LOOP)
    result = profiler.watch(script)
    report = profiler.stored()
    assert [one["cause"] for one in report["not_looked_for"]] == ["compile"]
    assert report["verdict"] == "inconclusive" and "nothing worth" not in result.stderr


def test_save_writes_a_program_that_run_verifies_and_bench_explains(profiler):
    script = profiler.write("""
        @jax.jit
        def train_step(state, x, unused, key):
            return {"w": jnp.sort(state["w"] @ x)}, jax.random.normal(key, (4,))
        state, x = {"w": jnp.ones((256, 256))}, np.random.rand(256, 256) / 128
        for _ in range(5):
            state, _ = train_step(state, x, 3, jax.random.key(0))
    """)
    assert profiler.profile(script, flags="--save steps")["saved"] == ["steps/train_step"]
    assert [one.name for one in (profiler.folder / "steps").iterdir()] == ["train_step"]
    assert profiler.profile(script, flags="--save steps")["saved"] == ["steps/train_step-2"]
    result = profiler.run("run steps/train_step --python", profiler.python)
    assert "The results agree" in result.stdout
    report = profiler.report("hlo --program steps/train_step --python", profiler.python)
    texts = [
        one["text"]
        for one in report["notes"]
        if one["values"].get("cause") == "heaviest_operations"
    ]
    assert f"sort at script.py:{profiler.line_of('jnp.sort')}" in texts[0]


def test_report_names_the_rank_that_the_others_wait_for(tmp_path, monkeypatch):
    profiler = Profiler(tmp_path)
    script = profiler.write(LOOP, "time.sleep(2 * (os.environ['SLURM_PROCID'] == '1'))")
    for rank in range(3):
        for name, value in {"PROCID": rank, "NTASKS": 3, "STEP_ID": 0, "STEP_NUM_TASKS": 3}.items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))
        profiler.run("profile --out ranks/%r.json --", profiler.python, script)
    assert "wait for rank 1" in profiler.run("report ranks").stdout
    profiler.run("report ranks --out page.html")
    assert "wait for rank 1" in (tmp_path / "page.html").read_text()


def test_the_step_of_validate_gpu_passes_on_the_cpu(tmp_path):
    step = [Profiler(tmp_path).python, ROOT / "scripts/try_profile.py", BUILD / "xla-dev", "r.json"]
    assert subprocess.run(step, cwd=tmp_path).returncode == 0

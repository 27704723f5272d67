"""A script under `profile` behaves as it does alone."""

import os
import signal
import subprocess

import pytest
from conftest import parse_report
from plugins import needs_jax
from processes import wait_until
from profiler import LOOP, Profiler

pytestmark = needs_jax

ENDLESS = """
print("ready", flush=True)
while True:
    x = step(x).block_until_ready()
"""


@pytest.fixture
def profiler(tmp_path):
    return Profiler(tmp_path)


def calls_of_the_step(report):
    return sum(one["calls"] for one in report["programs"] if "lambda" in one["name"])


@pytest.mark.parametrize("release", ["oldest", "newest"])
def test_output_input_traceback_and_status_are_the_scripts_own(tmp_path, release):
    profiler = Profiler(tmp_path, release)
    script = profiler.write(
        "import random, threading\nrandom.seed(1)\n",
        LOOP,
        """
        print(x.sum(), random.random(), sys.argv, sys.path, input(), threading.active_count())
        step(jnp.ones((2, 3)))
        """,
    )
    words = [script, "--out=", "--", "-x"]
    (tmp_path / "typed").write_text("typed\n")
    with (tmp_path / "typed").open() as typed:
        alone = subprocess.run(
            [profiler.python, *words], cwd=tmp_path, stdin=typed, capture_output=True, text=True
        )
    with (tmp_path / "typed").open() as typed:
        watched = profiler.watch(*words, stdin=typed, status=alone.returncode)
    assert alone.returncode == 1 and watched.stdout == alone.stdout
    assert watched.stderr.startswith(alone.stderr)
    assert profiler.stored()["verdict"] != "pass"


def test_with_out_to_standard_output_the_scripts_goes_to_standard_error(profiler):
    script = profiler.write(LOOP, "print('trained')\nsys.exit(7)")
    result = profiler.run("profile --out - --", profiler.python, script, status=7)
    assert "7" in parse_report(result.stdout)["ending"] and "trained" in result.stderr


@pytest.mark.parametrize(
    ("code", "status", "reason"),
    [("pass", 2, "never imported"), ("import jax", 2, "no work"), ("exit(5)", 5, "never")],
)
def test_a_command_without_jax_has_no_report(profiler, code, status, reason):
    assert reason in profiler.watch("-c", code, status=status).stderr
    assert not (profiler.folder / "r.json").exists()


def test_a_signal_reaches_the_script_once(profiler):
    handler = """
        import signal
        def leave(*_):
            signal.signal(signal.SIGINT, lambda *_: os._exit(99))
            time.sleep(0.5)
            sys.exit(3)
        signal.signal(signal.SIGINT, leave)
    """
    script = profiler.write(handler, LOOP, ENDLESS)
    for send in (os.kill, os.killpg):
        with profiler.begin(script, start_new_session=True) as process:
            process.stdout.readline()
            send(process.pid, signal.SIGINT)
            assert process.wait(60) == 3


def test_a_killed_script_leaves_a_report_and_no_files(profiler, monkeypatch):
    (profiler.folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(profiler.folder / "tmp"))
    script = profiler.write(LOOP, "time.sleep(1.5)\nos.kill(os.getpid(), 9)")
    report = profiler.profile(script, status=-signal.SIGKILL)
    assert report["time"]["compiling"] > 0 and report["time"]["host"] > 0.5
    assert not report["context"]["xla_dev"]["complete"]
    assert list((profiler.folder / "tmp").iterdir()) == []


def test_duration_ends_a_job_below_a_shell(profiler, offspring):
    script = profiler.write(LOOP, ENDLESS)
    profiler.run("profile --out r.json --duration 4s -- sh -c", f"{profiler.python} {script}; true")
    assert "--duration" in profiler.stored()["ending"] and calls_of_the_step(profiler.stored()) > 20
    wait_until(lambda: not offspring.running())


def test_the_scripts_own_profiler_and_sitecustomize_work(profiler, monkeypatch):
    (profiler.folder / "site").mkdir()
    (profiler.folder / "site/sitecustomize.py").write_text("MARK = 'own'")
    monkeypatch.setenv("PYTHONPATH", str(profiler.folder / "site"))
    own = """
        with jax.profiler.trace("own"):
            for _ in range(7):
                step(x).block_until_ready()
        print(sys.modules["sitecustomize"].MARK)
    """
    assert profiler.watch(profiler.write(LOOP, own)).stdout == "own\n"
    profiler.run("profile own --out own.json")
    assert calls_of_the_step(profiler.stored("own.json")) == 7


@pytest.mark.parametrize(
    "starter",
    [
        "threading.Thread(target=train).start()",
        "multiprocessing.get_context('spawn').Process(target=train).start()",
        "multiprocessing.get_context('fork').Process(target=train).start()",
    ],
)
def test_work_in_a_thread_or_a_child_is_seen_under_python_m(profiler, starter):
    profiler.write(f"""
        import multiprocessing, threading
        def train():
            for size in range(1, 25):
                jax.jit(jnp.cumsum)(np.ones(size))
        if __name__ == "__main__":
            {starter}
    """)
    first = profiler.profile("-m", "script")["findings"][0]
    assert (first["cause"], first["line"]) == ("recompile", profiler.line_of("cumsum"))

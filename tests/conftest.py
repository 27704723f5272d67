import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest
from processes import Offspring

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("XLA_DEV_BUILD", ROOT / "build"))
FAKE_CUDA = BUILD / "tests" / "fake_cuda"
SCHEMA = jsonschema.Draft202012Validator(
    json.loads((ROOT / "reports/report.schema.json").read_text())
)
HLO = ROOT / "tests/data/hlo"
QUIET_NODE = ROOT / "tests/data/quiet_node"
BRIEF = "--repetitions 2 --min-time 1ms"
SHARED = ROOT.parent / "shared"  # Other people's files, which stay out of the repository.

needs_shared = pytest.mark.skipif(
    not SHARED.exists(), reason="../shared is not beside this checkout"
)


def allowed_skips(path):
    return tuple(line for line in path.read_text().splitlines() if line and line[0] != "#")


def fail_unlisted_skip(report):
    """If XLA_DEV_ALLOWED_SKIPS names a list of reasons to skip, any other reason is a failure."""
    path = os.environ.get("XLA_DEV_ALLOWED_SKIPS")
    if not path or not report.skipped or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if not reason.startswith(allowed_skips(Path(path))):
        report.outcome = "failed"
        report.longrepr = f"{path} does not allow this skip: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_unlisted_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_unlisted_skip((yield).get_result())


def module(case):
    return HLO / "cases" / case / "module.hlo"


def parse_report(text):
    report = json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
    if error := jsonschema.exceptions.best_match(SCHEMA.iter_errors(report)):
        causes = {f"{list(one.absolute_path)}: {one.message[-200:]}" for one in error.context}
        pytest.fail(f"{list(error.absolute_path)}: {error.message[-200:]}\n{sorted(causes)}")
    return report


def repetitions(report, **params):
    return [
        row
        for row in report["benchmarks"]
        if row["run_type"] == "iteration" and params.items() <= row["params"].items()
    ]


def errors(report):
    return {r["name"]: r["error_message"] for r in report["benchmarks"] if r.get("error_occurred")}


def fake_environment(settings=""):
    if not (FAKE_CUDA / "libcuda.so.1").exists():
        pytest.skip("this build has no CUDA back end")
    return {**os.environ, "LD_LIBRARY_PATH": str(FAKE_CUDA), "FAKE_CUDA": settings}


def isolated(words):
    """Keeps a check apart from earlier ones, and from this machine's log under --strict."""
    if words[:1] != ["check"] or any(word.startswith("--plugin") for word in words):
        return words
    defaults = {"--state": "/dev/null"} | ({"--sysroot": QUIET_NODE} if "--strict" in words else {})
    absent = [f"{flag}={value}" for flag, value in defaults.items() if flag not in words]
    return ["check", *absent, *words[1:]]


@dataclass
class Tool:
    """Runs xla-dev in a scratch folder: on host, or with `fake` settings on the fake driver."""

    folder: Path

    def start(self, line, *more, fake=None, alone=True, **options):
        words = [*line.split(), *map(str, more)]
        words = isolated(words) if alone else words
        if fake is None and words[:1] in (["bench"], ["devices"], ["run"]):
            words[1:1] = ["--platform", "host"]
        elif words[:1] == ["run"] or any(word.startswith("--hlo") for word in words):
            words[1:1] = ["--platform", "cuda"]  # For the runtime's own compiler.
        environment = os.environ if fake is None else fake_environment(fake)
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "env": environment,
            **options,
        }
        return subprocess.Popen([BUILD / "xla-dev", *words], cwd=self.folder, text=True, **options)

    def run(self, line, *more, status=0, **options):
        with self.start(line, *more, **options) as process:
            try:
                out, err = process.communicate(timeout=300)
            finally:
                process.kill()
        assert process.returncode == status, f"{out}\n{err}"
        assert "fake CUDA driver" not in (err or "")
        return subprocess.CompletedProcess(process.args, status, out, err)

    def report(self, line, *more, **options):
        return parse_report(self.run(f"bench {BRIEF} --out - {line}", *more, **options).stdout)


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    """No test reads or writes this machine's record."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def tool(tmp_path):
    return Tool(tmp_path)


@pytest.fixture
def offspring():
    with Offspring() as started:
        yield started


@pytest.fixture(params=[None, ""], ids=["host", "cuda"])
def fake(request):
    """Runs a test on both back ends."""
    return request.param

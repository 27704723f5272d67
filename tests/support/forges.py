"""A stand-in for GitHub and GitLab: a repository, the API of one pull request, and job runners."""

import json
import re
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import yaml
from conftest import BUILD, ROOT
from repositories import ENVIRONMENT, Repository

USER = 42  # The owner of the token "personal". The token "job" is GitHub's own, and no user.


class Api(BaseHTTPRequestHandler):
    """The calls that concern the comments of pull request 7, as both services document them."""

    def answer(self):
        forge, url = self.server.forge, urlsplit(self.path)
        token = self.headers["Authorization"].removeprefix("Bearer ")
        on_gitlab = url.path.startswith("/projects/3/merge_requests/7")
        if token not in ("job", "personal") or (token, url.path) == ("job", "/user"):
            return 403, {}
        if url.path == "/user":
            return 200, {"id": USER}
        if url.path in ("/repos/o/r/pulls/7", "/projects/3/merge_requests/7"):
            return 200, {"sha": forge.head} if on_gitlab else {"head": {"sha": forge.head}}
        if self.command == "GET":
            size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
            return 200, forge.comments[size * (page - 1) : size * page]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        if self.command == "POST":
            assert url.path.endswith("/notes" if on_gitlab else "/repos/o/r/issues/7/comments")
            author = {"id": USER} if token == "personal" else {"type": "Bot"}
            forge.add_comment(body, author, "author" if on_gitlab else "user")
        else:
            assert self.command == ("PUT" if on_gitlab else "PATCH")
            number = re.fullmatch(r".*(?:7/notes|r/issues/comments)/(\d+)", url.path)[1]
            forge.comments[int(number)]["body"] = body
        return 200, {}

    def do_GET(self):
        status, reply = self.answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_PUT = do_PATCH = do_GET


def make_small_wheel(folder):
    """Laid out as the real one, which test_wheel.py tries, but it runs this build."""
    path = folder / "xla_dev-0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        program = zipfile.ZipInfo("xla_dev-0.data/data/bin/xla-dev")
        program.external_attr = 0o100755 << 16
        wheel.writestr(program, f'#!/bin/sh\nexec "{BUILD}/xla-dev" "$@"')
        wheel.write(ROOT / "python/xla_dev/ci.py", "xla_dev/ci.py")
        about = "xla_dev-0.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: xla-dev\nVersion: 0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n")
        wheel.writestr(f"{about}/RECORD", "")
    return path


class Forge:
    """Has a project, and runs each job in a fresh clone and a fresh home."""

    def __init__(self, root):
        self.root, self.jobs, self.head, self.comments = root, 0, None, []
        self.wheel = make_small_wheel(root)
        self.origin = Repository.create(root / "project.git")
        Repository(root).write({"bin/apt-get": "#!/bin/sh"})
        self.server = HTTPServer(("127.0.0.1", 0), Api)
        self.server.forge = self
        self.api = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def add_comment(self, body, author, key="user"):
        self.comments.append({"id": len(self.comments), "body": body, key: author})

    def clone(self, commit, shallow=False):
        self.jobs += 1
        home = self.root / f"home{self.jobs}"
        work = Repository.create(home / "work")
        work.git("remote", "add", "origin", f"file://{self.origin.folder}")
        commit = self.origin.git("rev-parse", commit)
        work.git("fetch", "origin", *(["--depth=1", commit] if shallow else []))
        work.git("switch", "--detach", commit)
        work.git("submodule", "update", "--init")
        return home

    def shell(self, home, script, **variables):
        path = f"{self.root}/bin:{ENVIRONMENT['PATH']}"
        environment = {**ENVIRONMENT, "PATH": path, "HOME": home, "no_proxy": "*", **variables}
        environment["GIT_CONFIG_GLOBAL"] = home / "gitconfig"
        options = {"cwd": home / "work", "env": environment, "capture_output": True, "text": True}
        run = subprocess.run(["bash", "-ec", script], **options)
        print(run.stdout, run.stderr)
        return run

    def github(self, job, commit, event, prepare="", **inputs):
        """Runs a job, with `inputs` added to the action's. Gives its status and its folder."""
        action = yaml.safe_load((ROOT / "action.yml").read_text())
        given = {"vars.XLA_DEV_WHEEL": self.wheel, "github.token": "job"}
        given |= {"github.job": "gate", "strategy.job-index": "0"}
        given |= {"github.server_url": "server", "github.action_repository": "o/xla-dev"}

        def expand(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda name: str(given[name[1]]), text)

        steps = []
        for step in job["steps"]:
            if step.get("uses", "").startswith("actions/checkout"):
                home = self.clone(commit, shallow=step.get("with", {}).get("fetch-depth") != 0)
            elif "/xla-dev@" in step.get("uses", ""):
                values = {name: one.get("default", "") for name, one in action["inputs"].items()}
                chosen = step["with"] | {"wheel": str(self.wheel)} | inputs
                assert chosen.keys() <= values.keys()
                given |= {f"inputs.{key}": expand(one) for key, one in (values | chosen).items()}
                steps += action["runs"]["steps"]
            else:
                steps.append(step)
        assert self.shell(home, prepare).returncode == 0
        (home / "event").write_text(json.dumps(event))
        (home / "path").write_text("/nowhere\n")
        variables = {
            "RUNNER_TEMP": home,
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_API_URL": self.api,
            "GITHUB_EVENT_PATH": home / "event",
            "GITHUB_PATH": home / "path",
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_SHA": commit,
            "GITHUB_RUN_ID": str(self.jobs),
            "GITHUB_RUN_ATTEMPT": "1",
        }
        status = 0
        for step in steps:
            if "run" in step and (status == 0 or "!cancelled()" in step.get("if", "")):
                own = {key: expand(value) for key, value in step.get("env", {}).items()}
                script = 'PATH=$(tail -1 "$GITHUB_PATH"):$PATH\n' + step["run"]
                status = self.shell(home, script, **variables, **own).returncode or status
        return status, home / "work"

    def gitlab(self, job, commit, **variables):
        whole = {"GIT_DEPTH": "0", "GIT_SUBMODULE_STRATEGY": "recursive"}
        assert job["variables"].items() >= whole.items()  # That is what clone() does.
        home = self.clone(commit)
        (home / "gitconfig").write_text(
            f'[url "{self.root}"]\ninsteadOf = https://token:personal@host/group'
        )
        variables = {
            **{
                name: one["value"] if isinstance(one, dict) else one
                for name, one in job["variables"].items()
            },
            "GITLAB_CI": "true",
            "CI_JOB_NAME": job.get("name", ""),
            "XLA_DEV_WHEEL": self.wheel,
            "BENCHMARK_TOKEN": "personal",
            "CI_API_V4_URL": self.api,
            "CI_COMMIT_SHA": commit,
            "CI_JOB_ID": str(self.jobs),
            "CI_PROJECT_DIR": home / "work",
            "CI_PROJECT_PATH": "group/project",
            "CI_SERVER_HOST": "host",
            **variables,
        }
        run = self.shell(home, "\n".join(job.get("before_script", []) + job["script"]), **variables)
        assert self.shell(home, "\n".join(job.get("after_script", [])), **variables).returncode == 0
        return run.returncode, home / "work"


def expand_component(inputs):
    """The job that templates/gate.yml makes of these inputs."""
    header, body = yaml.safe_load_all((ROOT / "templates/gate.yml").read_text())
    values = {name: one.get("default") for name, one in header["spec"]["inputs"].items()}
    assert inputs.keys() <= values.keys()
    values |= inputs
    text = re.sub(
        r"\$\[\[ inputs\.(\w+) \]\]",
        lambda name: json.dumps(values[name[1]])[1:-1],
        json.dumps(body),
    )
    ((name, job),) = json.loads(text).items()
    return job | {"name": name}

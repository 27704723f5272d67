"""The two steps of action.yml and templates/gate.yml: `ci.py gate`, and then `ci.py comment`.

The job's inputs come as the variables XLA_DEV_CI_*, so that no shell reads them on the way.
"""

from __future__ import annotations

import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

REPORTS = Path("xla-dev-reports")
LONGEST_COMMENT = 65_000  # GitHub refuses more than 65,536 characters.
PAGE_SIZE = 100


class Refusal(Exception):
    """The job is set up in a way that cannot give a true verdict."""


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def given(name: str) -> str:
    return variable(f"XLA_DEV_CI_{name}")


@dataclass
class Change:
    """What a job is asked to gate. Only a pull request has a `url` and a `head`."""

    base: str = ""
    head: str = ""
    url: str = ""
    # Commits that NEW and BASE must contain, where the job's author chooses what is checked out.
    in_new: str = ""
    in_base: str = ""


class GitHub:
    update = "PATCH"
    advice = "The job needs `permissions: pull-requests: write`, which a fork's never gets"

    def __init__(self) -> None:
        self.api = variable("GITHUB_API_URL")
        self.token = given("TOKEN")
        event = json.loads(Path(variable("GITHUB_EVENT_PATH")).read_bytes())
        repository = f"{self.api}/repos/{variable('GITHUB_REPOSITORY')}"
        self.change = Change(event.get("merge_group", {}).get("base_sha", ""))
        if request := event.get("pull_request"):
            self.change = Change(
                f"origin/{request['base']['ref']}",
                request["head"]["sha"],
                f"{repository}/pulls/{request['number']}",
                in_new=request["head"]["sha"],
                in_base=request["base"]["sha"],
            )
            self.comments = f"{repository}/issues/{request['number']}/comments"
            self.one_comment = f"{repository}/issues/comments"

    def warn(self, text: str) -> None:
        print(f"::warning::{text}")


class GitLab:
    update = "PUT"
    advice = "BENCHMARK_TOKEN must be an access token with the scope api, and not be protected"

    def __init__(self) -> None:
        self.api = variable("CI_API_V4_URL")
        self.token = variable("BENCHMARK_TOKEN")
        self.change = Change()
        if number := variable("CI_MERGE_REQUEST_IID"):
            project = variable("CI_MERGE_REQUEST_PROJECT_ID")
            # In a pipeline of merged results NEW has the target's latest commits, so BASE must too.
            self.change = Change(
                variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
                or variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
                variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or variable("CI_COMMIT_SHA"),
                f"{self.api}/projects/{project}/merge_requests/{number}",
            )
            self.comments = self.one_comment = f"{self.change.url}/notes"

    def warn(self, text: str) -> None:
        print(f"xla-dev: {text}", file=sys.stderr)


def git(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *words], capture_output=True, text=True, check=False)


def contains(commit: str, ancestor: str) -> bool:
    return git("merge-base", "--is-ancestor", ancestor, commit).returncode == 0


def fetch_history(base: str, in_base: str) -> None:
    """A job's checkout usually has one commit, and a kept clone may have stale branches."""
    if not shutil.which("git"):
        raise Refusal("git is not installed. Install it before the repository is checked out")
    shallow = git("rev-parse", "--is-shallow-repository")
    if shallow.returncode != 0:
        raise Refusal(
            f"check the repository out first, or give `working-directory`: {shallow.stderr}"
        )
    deepen = ["--unshallow"] if shallow.stdout.strip() == "true" else []
    if not deepen and in_base and contains(base, in_base):
        return
    wanted = ["+refs/heads/*:refs/remotes/origin/*", git("rev-parse", "HEAD").stdout.strip()]
    fetched = git("fetch", "--force", "--prune", "--tags", *deepen, "origin", *wanted)
    # A whole checkout without credentials cannot fetch, and has no need to.
    if fetched.returncode != 0 and (deepen or in_base):
        raise Refusal(f"the history cannot be fetched, so check all of it out: {fetched.stderr}")


def gate(change: Change) -> NoReturn:
    shutil.rmtree(REPORTS, ignore_errors=True)  # A runner may keep an earlier job's.
    base, in_base = change.base, change.in_base or change.base
    if given("BASE_REF"):
        base, in_base = given("BASE_REF").replace("refs/heads/", "origin/"), ""
    if not base:
        raise Refusal("this job is not for a pull request or a merge queue, so give it `base-ref`")
    lines = [line.strip() for line in given("RUN").splitlines()]
    runs = [line for line in lines if line and not line.startswith("#")]
    if not runs:
        raise Refusal("`run` is empty. Give it the command that runs the benchmarks")
    try:
        flags = shlex.split(given("FLAGS"))
    except ValueError as error:
        raise Refusal(f"`flags` cannot be split into words: {error}") from None

    # In a container, another user owns the checkout.
    count = int(variable("GIT_CONFIG_COUNT") or 0)
    os.environ[f"GIT_CONFIG_KEY_{count}"] = "safe.directory"
    os.environ[f"GIT_CONFIG_VALUE_{count}"] = "*"
    os.environ["GIT_CONFIG_COUNT"] = str(count + 1)
    os.environ.pop("BENCHMARK_TOKEN", None)  # The change's own code runs next.
    fetch_history(base, in_base)
    if change.in_new and not contains("HEAD", change.in_new):
        raise Refusal(
            f"the checkout does not contain the pull request's commit {change.head[:7]}, so the "
            "gate would pass without measuring it. Use the event pull_request, and its own checkout"
        )

    REPORTS.mkdir()
    (REPORTS / ".gitignore").write_text("*\n")
    command = ["xla-dev", "gate", f"--base-ref={base}", *flags]
    command += [f"--run={run}" for run in runs]
    if build := given("BUILD"):
        command.append(f"--build=exec bash -eo pipefail -c {shlex.quote(build)}")
    if harness := given("HARNESS"):
        command.append(f"--harness={harness}")
    command += [f"--out={REPORTS}/gate.{kind}" for kind in ("json", "html", "md", "xml")]
    # The gate takes this process's place, so that cancelling the job reaches it.
    os.execvp(command[0], command)


def call(service: GitHub | GitLab, url: str, method: str = "GET", body: str = "") -> Any:
    data = json.dumps({"body": body}).encode() if body else None
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {service.token}")
    with urllib.request.urlopen(request, timeout=60) as reply:
        return json.load(reply)


def find_comment(service: GitHub | GitLab, marker: str) -> int | None:
    """Anyone can write the marker, so the comment must also be by the token's owner."""
    try:
        owner = call(service, f"{service.api}/user")["id"]
    except urllib.error.HTTPError:
        owner = None  # The token of a GitHub job is no user, and writes as a bot.
    for page in itertools.count(1):
        comments = call(service, f"{service.comments}?per_page={PAGE_SIZE}&page={page}")
        for one in comments:
            author = one.get("user") or one.get("author") or {}
            is_ours = author.get("type") == "Bot" if owner is None else author.get("id") == owner
            if is_ours and one["body"].startswith(marker):
                return int(one["id"])
        if len(comments) < PAGE_SIZE:
            break
    return None


def comment(service: GitHub | GitLab) -> None:
    """Keeps one comment for each `name`, about the latest push."""
    change = service.change
    if not change.url:
        return
    request = call(service, change.url)
    if request.get("head", request)["sha"] != change.head:
        print("xla-dev: there is a later push, and its job writes the comment.")
        return
    report = REPORTS / "gate.md"
    text = f"xla-dev gate gave no verdict on {change.head[:7]}. The job's log says why."
    if report.exists():
        text = report.read_text(encoding="utf-8")
    if len(text) > LONGEST_COMMENT:
        text = text[:LONGEST_COMMENT].rpartition("\n")[0] + "\n\nThe job's reports have the rest."
    marker = f"<!-- xla-dev {urllib.parse.quote(given('NAME') or variable('CI_JOB_NAME'))} -->"
    known = find_comment(service, marker)
    if known is None:
        call(service, service.comments, "POST", f"{marker}\n{text}")
    else:
        call(service, f"{service.one_comment}/{known}", service.update, f"{marker}\n{text}")


def main(step: str) -> int:
    service = GitLab() if variable("GITLAB_CI") else GitHub()
    if step == "gate":
        try:
            gate(service.change)
        except Refusal as error:
            print(f"xla-dev: {str(error).strip()}", file=sys.stderr)
            return 2
    try:
        comment(service)
    except (OSError, ValueError) as error:  # The verdict is the gate's, with or without a comment.
        service.warn(f"The comment could not be written: {error}. {service.advice}.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

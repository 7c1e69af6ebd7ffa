"""The GitHub Action of action.yml: runs `repro triage`, and keeps one comment up to date.

It fails only if the change caused a failure, or if the triage could not be done.
"""

import hashlib
import itertools
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from typing import Any

INPUTS: dict[str, str] = json.loads(os.environ["INPUTS"])
# Names come from workflows, and must not be able to end the HTML comment.
MARK = f"<!-- repro triage {hashlib.sha256(INPUTS['name'].encode()).hexdigest()[:16]} -->"
PAGE = 100


def github(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    headers = {
        "Accept": "application/vnd.github+json",
        "Authorization": f"Bearer {INPUTS['github-token']}",
        "Content-Type": "application/json",
    }
    data = json.dumps(body).encode() if body else None
    request = urllib.request.Request(os.environ["GITHUB_API_URL"] + path, data, headers, method=method)
    with urllib.request.urlopen(request, timeout=60) as reply:
        return json.load(reply)


def own_comment(issue: str) -> int | None:
    """Anyone can paste the mark, so the author counts too."""
    try:
        login = github("GET", "/user")["login"]
    except urllib.error.HTTPError:
        # A workflow's own token is no user.
        login = None
    for page in itertools.count(1):
        comments = github("GET", f"{issue}/comments?per_page={PAGE}&page={page}")
        for comment in comments:
            is_own = comment["user"]["login"] == login if login else comment["user"]["type"] == "Bot"
            if is_own and comment["body"].startswith(MARK):
                return int(comment["id"])
        if len(comments) < PAGE:
            break
    return None


def triage() -> subprocess.CompletedProcess[str]:
    options = {name: INPUTS.get(name) for name in ["source", "base", "head", "base-toolchain", "head-toolchain", "server"]}
    options |= {"builder": INPUTS["name"], "change": INPUTS.get("number")}
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    environment = {name: value for name, value in os.environ.items() if name != "INPUTS"}
    environment["REPRO_TOKEN"] = INPUTS.get("server-token") or ""
    command = [INPUTS["repro"], "triage", "--markdown", *flags, "--", INPUTS["log"]]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)


def main() -> int:
    done = triage()
    if done.returncode not in (0, 1):
        return done.returncode
    # Each verdict has a heading of its own, so a report with none lists no failure.
    has_failures = "\n#### " in done.stdout
    if has_failures and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(done.stdout)
    if INPUTS.get("number"):
        issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
        issue, body = f"{issues}/{int(INPUTS['number'])}", {"body": f"{MARK}\n{done.stdout}"}
        try:
            if earlier := own_comment(issue):
                github("PATCH", f"{issues}/comments/{earlier}", body)
            elif has_failures:
                github("POST", f"{issue}/comments", body)
        except urllib.error.HTTPError as error:
            # A pull request from a fork has a token that cannot write.
            print(f"::warning::GitHub answered {error.code}, so the report is only in the job's summary")
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())

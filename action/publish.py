"""The action's publishing step: the step summary, and one comment that is kept up to date."""

import json
import os
import subprocess
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

PAGE_SIZE = 100


class Refused(Exception):
    """`gh` is missing, or GitHub did not do what was asked."""


def main() -> None:
    """Publish the summary. A comment that cannot be written is a warning, never a failure."""
    body = Path(os.environ["REPORT_FOLDER"], "summary.md").read_text("utf-8") + footer()
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as file:
        file.write(body)
    number = os.environ["REPORT_PULL_REQUEST"]
    if os.environ["REPORT_COMMENT"].strip() != "true" or not number:
        return
    try:
        comment(f"repos/{os.environ['GITHUB_REPOSITORY']}/issues", number, body)
    except Refused as error:
        print(
            f"::warning::The comment was not written ({error}). It needs `pull-requests: write`, "
            "which a fork's token never has. The report is in this run's summary."
        )


def footer() -> str:
    """Where the page is, and which commit it is about."""
    url = os.environ["REPORT_ARTIFACT_URL"]
    page = "The page could not be uploaded"
    if url:
        page = f"[Open the page]({url})"
    return f"\n{page} · commit {os.environ['REPORT_COMMIT']}\n"


def comment(issues: str, number: str, body: str) -> None:
    """Update our comment that starts with the same hidden marker, or else add one."""
    marker = body.partition("\n")[0]
    login = own_login()
    for earlier in comments(f"{issues}/{number}/comments"):
        author = earlier["user"] or {}
        ours = author.get("login") == login if login else author.get("type") == "Bot"
        if ours and earlier["body"].startswith(marker):
            api("PATCH", f"{issues}/comments/{earlier['id']}", body)
            return
    api("POST", f"{issues}/{number}/comments", body)


def own_login() -> str | None:
    """The token's user. The workflow's own token and an app's have none, and write as a bot."""
    try:
        return str(api("GET", "user")["login"])
    except Refused:
        return None


def comments(path: str) -> Iterator[dict[str, Any]]:
    """A pull request's comments, oldest first."""
    for page in count(1):
        batch = api("GET", f"{path}?per_page={PAGE_SIZE}&page={page}")
        yield from batch
        if len(batch) < PAGE_SIZE:
            return


def api(method: str, path: str, body: str | None = None) -> Any:
    """One call of GitHub's REST API."""
    command = ["gh", "api", "--method", method, path, *(["--input", "-"] if body else [])]
    request = json.dumps({"body": body}).encode() if body else b""
    try:
        result = subprocess.run(command, input=request, capture_output=True, check=False)
    except OSError:
        raise Refused("gh is not installed") from None
    if result.returncode:
        raise Refused(" ".join(result.stderr.decode("ascii", "ignore").split()))
    return json.loads(result.stdout)


if __name__ == "__main__":
    main()

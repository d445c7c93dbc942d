"""The action's build step. It hands the exit code on, so that a failed gate is still published."""

import glob
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

COMMANDS = ("audit", "compare", "trace-stability", "calibrate", "panel", "failures")
# On Windows the plain command expands %VAR% in its arguments, so a title could reveal a secret.
PROGRAM = "import sys; from evalarc_report.cli import main; main(sys.argv[1:])"


class BadInput(Exception):
    """An input of the action cannot be used. The message never repeats its value."""


def main() -> None:
    """Build the report, and set the outputs `exit-code`, `report` and `page`."""
    try:
        check_inputs()
        command = [sys.executable, "-I", "-c", PROGRAM, *arguments()]
    except BadInput as error:
        print(f"::error::{error}")
        set_outputs({"exit-code": "2"})
        return
    result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    # The folder may hold an earlier report, so only what was printed shows that one was written.
    try:
        page = Path(json.loads(result.stdout)["report"])
    except ValueError:
        print("::error::No report was written. The log of this step says why.")
        set_outputs({"exit-code": "2"})
        return
    staging = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
    copy = shutil.copyfile(page, staging / f"{given('artifact_name')}.html")
    set_outputs(
        {"exit-code": str(result.returncode), "report": str(page.parent), "page": str(copy)}
    )


def given(name: str) -> str:
    """Return one of the action's inputs."""
    return os.environ[f"REPORT_{name.upper()}"].strip()


def check_inputs() -> None:
    """Refuse what the program itself would not see, or would take for something else."""
    if given("command") not in COMMANDS:
        raise BadInput(f"The input `command` must be one of {', '.join(COMMANDS)}.")
    if given("comment") not in ("true", "false"):
        raise BadInput("The input `comment` must be true or false.")
    if not re.fullmatch(r"\w[\w .-]*", given("artifact_name")):
        raise BadInput("The input `artifact-name` takes letters, digits, spaces, `.`, `_` and `-`.")
    if len(given("output").splitlines()) != 1:
        raise BadInput("The input `output` must be one folder.")


def arguments() -> list[str]:
    """Make the program's arguments. No file name can be taken for an option."""
    try:
        options = shlex.split(given("args"))
    except ValueError as error:
        raise BadInput(f"The input `args` cannot be split: {error}.") from None
    if given("title"):
        options.append(f"--title={given('title')}")
    inputs, baseline = files(), given("baseline")
    if given("command") == "compare":
        if not baseline or not Path(baseline).exists():
            raise BadInput(
                "`compare` needs the earlier side, and nothing is at the path `baseline`."
            )
        if len(inputs) != 1:
            raise BadInput("For `compare`, the input `files` must be one file or folder.")
        inputs.insert(0, baseline)
    elif baseline:
        if Path(baseline).exists():
            options.append(f"--baseline={baseline}")
        else:
            print(
                "::warning::Nothing is at the path `baseline`, so no change is shown.", flush=True
            )
    return [
        given("command"),
        f"--output={given('output')}",
        "--overwrite",
        *options,
        "--",
        *inputs,
    ]


def files() -> list[str]:
    """List the files of judgments. A pattern that matches none is kept, to be refused."""
    found = []
    for line in filter(None, map(str.strip, given("files").splitlines())):
        matches = [] if Path(line).exists() else sorted(glob.glob(line, recursive=True))  # noqa: PTH207
        found += matches or [line]
    if not found:
        raise BadInput("The input `files` is empty. Give the saved judgments.")
    return found


def set_outputs(outputs: dict[str, str]) -> None:
    """Hand values of one line each to the later steps."""
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}={value}\n" for name, value in outputs.items())


if __name__ == "__main__":
    main()

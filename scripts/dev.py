"""Run the demo or the tests from a clone, setting up `.venv` first if need be.

python scripts/dev.py demo [ARGUMENTS OF evalarc-report demo]
python scripts/dev.py test [ARGUMENTS OF pytest]
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def once(name: str, requirements: Path, command: list[str]) -> None:
    """Run a set-up command, unless it has run since its requirements last changed."""
    stamp = VENV / f"{name}.stamp"
    digest = hashlib.sha256(requirements.read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Installing {name} requirements...", file=sys.stderr)
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)
        stamp.write_text(digest)


def main(arguments: list[str]) -> int:
    """Set up, then run the task and give its exit code."""
    if not arguments or arguments[0] not in ("demo", "test"):
        print(__doc__, file=sys.stderr)
        return 2
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything is installed
        print("evalarc-report needs Python 3.11 or later.", file=sys.stderr)
        return 2
    task, *rest = arguments
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    once(task, ROOT / "pyproject.toml", [*install, "-e", ".[dev]" if task == "test" else "."])
    if task == "demo":
        return subprocess.call([str(PYTHON), "-m", "evalarc_report", "demo", *rest])
    # Only for axe-core and the script checks. Without npm, the tests that need them skip.
    if npm := shutil.which("npm"):
        once("node", ROOT / "package.json", [npm, "install", "--no-audit", "--no-fund"])
    return subprocess.call([str(PYTHON), "-m", "pytest", "-n", "auto", *rest], cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up failed: {' '.join(error.cmd)}")

"""Helpers that many tests share."""

import contextlib
import csv
import io
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from evalarc_report.cli import main

ROOT = Path(__file__).resolve().parent.parent
CONTROLS = sorted((ROOT / "demo_data" / "controls").glob("*.json"))
SUPPORT = ROOT / "demo_data" / "support"


class Result(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def warnings(self):
        return [warning["code"] for warning in self.json["warnings"]]


def cli(*args, cwd=None):
    """Run the command line in this process. A traceback fails the test."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["evalarc-report", *map(str, args)]),
        mock.patch("gc.freeze"),
        contextlib.chdir(cwd or Path.cwd()),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    return Result(stopped.value.code or 0, out.getvalue(), err.getvalue())


def write_csv(path, rows):
    """Write dicts as a CSV file with every key as a column."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, header)
        writer.writeheader()
        writer.writerows(rows)
    return path


def lacking(what):
    """Skip for want of a program, except in CI, which must have it."""
    if os.environ.get("CI"):
        pytest.fail(f"{what}, and CI must have it")
    pytest.skip(what)


def axe_violations(page):
    """What axe-core finds wrong with the page as it is now."""
    script = ROOT / "node_modules" / "axe-core" / "axe.min.js"
    if not script.is_file():
        lacking("axe-core is not installed (npm install)")
    page.evaluate(script.read_text("utf-8") + ";0")
    found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
    return [f"{v['id']}: {[node['html'][:160] for node in v['nodes'][:3]]}" for v in found]

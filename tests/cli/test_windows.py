"""A Windows shell expands nothing, so the program does, except for the Action."""

import os
import runpy
import sys
from types import SimpleNamespace

import pytest
from support import ROOT

from evalarc_report import cli


@pytest.fixture
def received(monkeypatch, tmp_path):
    """The words that reach the commands, on what the command line takes for Windows."""
    words = []
    (tmp_path / "run-1.csv").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SECRET", "hidden")
    monkeypatch.setattr(sys, "argv", ["evalarc-report", "--title=$SECRET", "run-*.csv"])
    monkeypatch.setattr(cli, "os", SimpleNamespace(name="nt", path=os.path))
    monkeypatch.setattr(cli, "application", lambda _: lambda args, prog_name: words.extend(args))
    monkeypatch.setattr("gc.freeze", lambda: None)
    return words


def test_a_typed_command_is_expanded(received):
    with pytest.raises(SystemExit):
        cli.main()
    assert received == ["--title=hidden", "run-1.csv"]


def test_the_actions_command_is_not(received):
    with pytest.raises(SystemExit):
        exec(runpy.run_path(str(ROOT / "action" / "build.py"))["PROGRAM"])
    assert received == ["--title=$SECRET", "run-*.csv"]

"""A report can be pickled, for a cache or another process."""

import pickle
import subprocess
import sys

import pytest
from support import SUPPORT

import evalarc_report as er
from evalarc_report.api.demo import SETS, demo_report


@pytest.mark.parametrize("name", SETS)
def test_a_pickled_report_writes_the_same_files(name, tmp_path):
    report = demo_report(name, er.Options(), None)
    again = pickle.loads(pickle.dumps(report))
    first, second = (er.write_report(r, tmp_path / n) for r, n in ((report, "a"), (again, "b")))
    assert first.read_bytes() == second.read_bytes()
    assert again.rows() == report.rows()


def test_another_process_can_load_it():
    report = er.audit(SUPPORT / "judge-v2.csv", labels=SUPPORT / "rulings.csv")
    code = "import pickle, sys; print(ascii(pickle.load(sys.stdin.buffer).finding))"
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(report), capture_output=True, check=True
    )
    assert done.stdout.decode().strip() == ascii(report.finding)


def test_a_large_report_is_pickled_with_its_texts(monkeypatch):
    monkeypatch.setattr("evalarc_report.readers.spool._CHARACTERS_IN_MEMORY", 10)
    monkeypatch.setattr("evalarc_report.readers.source._HASHED_AT_ONCE", 10)
    report = er.audit(SUPPORT / "judge-v2.csv")
    assert pickle.loads(pickle.dumps(report)).rows() == report.rows()

"""Reports of format 1 whose result is now another, and folders under Git."""

import hashlib
import json
import os
import shutil
import subprocess

import pytest
from support import CONTROLS, ROOT, cli

CORRECTED = ROOT / "tests" / "fixtures" / "corrected"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent", "evidence_absent"),
        ("misread", "What changes"),
        ("drifted", "reversed"),
    ],
)
def test_a_corrected_report_is_intact_and_the_correction_is_named(name, words):
    result = cli("verify", CORRECTED / name)
    assert (result.code, result.json["verified"], result.json["differences"]) == (0, True, [])
    assert words in " ".join(result.json["corrections"])
    assert "files are intact" in result.json["scope"]
    assert "differs" not in result.stderr


def test_a_corrected_page_alone_is_intact_too():
    result = cli("verify", CORRECTED / "absent" / "index.html")
    assert (result.code, "evidence_absent" in result.stderr) == (0, True)


@pytest.mark.parametrize("name", ["absent", "misread"])
def test_a_correction_excuses_no_edit(name, tmp_path):
    report = shutil.copytree(CORRECTED / name, tmp_path / name)
    path, manifest = report / "stability.json", json.loads((report / "manifest.json").read_text())
    path.write_bytes(
        path.read_bytes().replace(b'"complete_targets": ', b'"complete_targets": 7', 1)
    )
    manifest["files"]["stability.json"] = hashlib.sha256(path.read_bytes()).hexdigest()
    (report / "manifest.json").write_text(json.dumps(manifest))
    result = cli("verify", report)
    assert (result.code, result.json["corrections"]) == (2, [])
    assert "complete_targets" in result.stderr


@pytest.mark.parametrize("edit", [{"options": {"telepathy": True}}, {"format_version": 99}])
def test_a_report_of_a_later_release_says_to_upgrade(edit, tmp_path):
    cli("trace-stability", *CONTROLS, cwd=tmp_path)
    path = tmp_path / "report" / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | edit))
    for command in ("verify", "report"), ("trace-stability", *CONTROLS, "--overwrite"):
        result = cli(*command, cwd=tmp_path)
        assert (result.code, "a later release" in result.stderr, "Upgrade" in result.stderr) == (
            2,
            True,
            True,
        )


def test_a_committed_report_survives_line_end_conversion(tmp_path):
    def git(*words):
        settings = [
            "-c",
            "core.autocrlf=true",
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.test",
        ]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        subprocess.run(
            ["git", *settings, *words], cwd=tmp_path, env=env, check=True, capture_output=True
        )

    (tmp_path / ".gitattributes").write_text("* text=auto\n")
    (tmp_path / "j.csv").write_bytes(b"case_id,run,passed\r\na,1,true\r\na,2,false\r\n")
    cli("trace-stability", "j.csv", cwd=tmp_path)
    for words in ["init"], ["add", "."], ["commit", "-m", "report"], ["clone", ".", "clone"]:
        git(*words)
    assert b"\r\n" in (tmp_path / "clone" / ".gitattributes").read_bytes()
    assert cli("verify", "clone/report", cwd=tmp_path).code == 0

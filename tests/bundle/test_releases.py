"""Reports of other releases, the results version, and folders under Git."""

import hashlib
import json
import os
import re
import shutil
import subprocess

import pytest
from support import CONTROLS, ROOT, cli

from evalarc_report import Options
from evalarc_report.api.demo import SETS, demo_report
from evalarc_report.bundle import comparing
from evalarc_report.model.base import Sentence
from evalarc_report.render import jsonfiles
from evalarc_report.version import RESULTS_VERSION

CORRECTED = ROOT / "tests" / "fixtures" / "corrected"
RECORDED = json.loads((ROOT / "tests" / "fixtures" / "results.json").read_text("utf-8"))


@pytest.fixture(scope="module", params=SETS)
def demo(request):
    return request.param, demo_report(request.param, Options(), None)


def test_a_result_changes_only_with_the_results_version(demo):
    name, report = demo
    changes = comparing.differences(RECORDED["demos"][name], jsonfiles.headline(report), False)
    advice = "If the change is meant, run: python scripts/record_results.py"
    assert (list(changes), RECORDED["results_version"]) == ([], RESULTS_VERSION), advice


def strings_in(value, path=""):
    if isinstance(value, dict):
        for key, each in value.items():
            yield from strings_in(each, f"{path}.{key}")
    elif isinstance(value, list | tuple):
        for each in value:
            yield from strings_in(each, path)
    elif isinstance(value, str):
        yield path, value


def test_all_prose_in_the_json_is_marked_by_its_type(demo):
    _, report = demo
    inputs = " ".join(each.original.content.read_text("utf-8") for each in report.inputs)
    their_words = set(re.findall("[a-z]+", inputs.lower()))
    files = [jsonfiles.section_data(report, section) for section in report.sections]
    unmarked = {
        path
        for data in [jsonfiles.headline(report), *files]
        for path, text in strings_in({**data, "warnings": None})
        if len(text.split()) > 2 and not isinstance(text, Sentence)
        if not their_words.issuperset(re.findall("[a-z]+", text.lower()))
    }
    assert not unmarked, "Wrap each in Sentence(), or give its model's field the type Worded."


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent", "evidence_absent"),
        ("misread", "and the inputs give"),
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

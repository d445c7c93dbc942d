"""The docs' commands run, their links lead somewhere, and their tables keep up with the code."""

import ast
import re
import runpy
import shlex
import shutil
from typing import get_args

import pytest
from support import ROOT, cli, lacking

from evalarc_report.cli import COMMANDS
from evalarc_report.model.doubt import DoubtCode

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDE = sorted((ROOT / "docs").glob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_has_no_marks_of_a_merge_conflict(page):
    assert not re.search(r"^(<{7}|>{7}) ", page.read_text("utf-8"), re.M)


def fenced(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def runnable_blocks(page):
    """The blocks that need nothing but the demo data."""
    return [b for b in fenced(page, "sh") if re.search(r"demo_data/|^evalarc-report demo", b, re.M)]


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(ROOT / "demo_data", tmp_path / "demo_data")
    return tmp_path


@pytest.mark.parametrize(
    "page", [p for p in PAGES if runnable_blocks(p)], ids=lambda page: page.name
)
def test_the_commands_run(page, clone):
    ran = 0
    for block in runnable_blocks(page):
        for line in block.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            if "--run-counterexamples" in words and not shutil.which("bwrap"):
                lacking("bubblewrap is not installed")
            if words[:1] != ["evalarc-report"]:
                continue
            arguments = [
                path
                for word in words[1:]
                for path in (sorted(clone.glob(word)) if "*" in word else [word])
            ]
            result = cli(*arguments, cwd=clone)
            stated = re.search(r"# exits? (\d)", line)
            assert result.code == (int(stated[1]) if stated else 0), f"{line}\n{result.stderr}"
            ran += 1
    assert ran


def test_the_python_example_runs(clone, monkeypatch, capsys):
    monkeypatch.chdir(clone)
    names = {}
    exec("\n".join(fenced(ROOT / "docs" / "reference" / "api.md", "python")), names)
    names["test_the_judge_answers"]()
    assert capsys.readouterr().out.startswith("support-judge ")
    assert (clone / "api-report" / "index.html").is_file()


def test_the_guides_python_runs(clone, monkeypatch):
    monkeypatch.chdir(clone)
    names = {}
    exec("\n".join(fenced(ROOT / "docs" / "python.md", "python")), names)
    names["test_the_judge_ships"]()
    assert (clone / "python-report" / "index.html").is_file()


def test_the_readme_quotes_what_its_spreadsheet_gives(clone):
    lines = (ROOT / "README.md").read_text("utf-8").splitlines()
    quoted = " ".join(line[2:] for line in lines if line.startswith("> "))
    assert cli("audit", "demo_data/spreadsheet.csv", cwd=clone).json["finding"] == quoted


def test_the_guide_names_only_flags_that_exist():
    """Also covers the commands that cannot be run, since they name the reader's own files."""
    flag = r"--[a-z][a-z-]+"
    helps = {name: set(re.findall(flag, cli(name, "--help-all").stdout)) for name in COMMANDS}
    for page in [ROOT / "README.md", *GUIDE]:
        text = page.read_text("utf-8").replace("\\\n", " ")
        assert set(re.findall(flag, text)) <= set().union(*helps.values()), page.name
        for name, rest in re.findall(r"^evalarc-report (\S+)(.*)", text, re.M):
            assert set(re.findall(flag, rest)) <= helps[name], f"{page.name}: {name}{rest}"


def words_in(pages):
    return sum(len(page.read_text("utf-8").split()) for page in pages)


def test_the_guide_stays_short():
    assert words_in(GUIDE) <= 9_000, "move details to docs/reference/"


def test_all_the_docs_stay_short():
    assert words_in((ROOT / "docs").rglob("*.md")) <= 32_000


def test_the_index_lists_every_page():
    index = (ROOT / "docs" / "README.md").read_text("utf-8")
    pages = [*GUIDE, *(ROOT / "docs" / "reference").glob("*.md")]
    names = {page.relative_to(ROOT / "docs").as_posix() for page in pages} - {"README.md"}
    assert sorted(name for name in names if f"]({name})" not in index) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_has_every_command():
    reference = (ROOT / "docs" / "reference" / "commands.md").read_text("utf-8")
    assert [name for name in COMMANDS if not re.search(rf"`{name}[ `]", reference)] == []


def test_what_is_made_from_the_options_is_up_to_date():
    wanted = runpy.run_path(str(ROOT / "scripts" / "make_reference.py"))["wanted"]()
    stale = [path.name for path, text in wanted.items() if path.read_text("utf-8") != text]
    assert stale == [], "run python scripts/make_reference.py"


def warning_codes():
    """A code that is not spelled out at the call is any one-word name among its module's strings
    that could be one, so a table of codes is found too."""
    for path in (ROOT / "evalarc_report").rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
            given = [k.value for k in call.keywords if k.arg in ("code", "warning_code")]
            given += call.args[:1] if name in ("warn", "_each", "about") else []
            for code in (
                given if name in ("Notice", "Doubt", "of", "warn", "_each", "about") else ()
            ):
                if isinstance(code, ast.Constant):
                    yield code.value
                elif isinstance(code, ast.Name):
                    yield from codes_beside_messages(tree)


def codes_beside_messages(tree):
    for node in ast.walk(tree):
        parts = getattr(node, "elts", None) or getattr(node, "args", None)
        groups = [parts] if isinstance(parts, list) else []
        groups += (
            map(list, zip(node.keys, node.values, strict=True))
            if isinstance(node, ast.Dict)
            else []
        )
        for group in groups:
            texts = [
                n.value for n in group if isinstance(n, ast.Constant) and isinstance(n.value, str)
            ]
            worded = any(isinstance(n, ast.JoinedStr) for n in group) or any(
                " " in t for t in texts
            )
            yield from (t for t in texts[:1] if worded and re.fullmatch("[a-z]+(_[a-z]+)+", t))


def test_every_warning_code_is_documented():
    codes = {*warning_codes(), *get_args(DoubtCode)}
    docs = "".join(page.read_text("utf-8") for page in PAGES)
    assert {"short_rows", "rulings_unmatched", "rulings_outdated", "single_run"} <= codes
    assert sorted(code for code in codes if f"`{code}`" not in docs) == []

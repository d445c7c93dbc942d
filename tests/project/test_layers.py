"""Data flows one way: readers, model, analysis, render."""

import ast

import pytest
from support import ROOT

import evalarc_report

PACKAGE = ROOT / "evalarc_report"
OPEN_TO_ALL = {"errors", "limits", "formatting", "version"}
MAY_IMPORT = {
    **{name: set() for name in (*OPEN_TO_ALL, "resources", "model")},
    "readers": {"model"},
    "stats": {"model"},
    "grid": {"model", "stats"},
    "rulings": {"model", "grid"},
    "evidence": {"model", "grid", "rulings", "stats"},
    "sections": {"model", "grid", "rulings", "evidence", "stats"},
    "runner": {"model"},
    "bundle": {"model"},
    "render": {"model", "resources"},
    "api": {
        "model",
        "resources",
        "readers",
        "grid",
        "evidence",
        "sections",
        "runner",
        "render",
        "bundle",
    },
    "cli": {"api", "model"},
}
ONLY_IN = {
    "subprocess": {"runner"},
    "socket": {"runner"},
    "openai": {"runner"},
    "typer": {"cli"},
    "rich": {"cli"},
    "markdown_it": {"render"},
    "jinja2": {"render", "runner"},
}
IMPURE = {"os", "io", "time", "datetime", "tempfile", "shutil", "random"}


def modules_of(part):
    return sorted((PACKAGE / part).rglob("*.py")) or [PACKAGE / f"{part}.py"]


def imports_of(path):
    tree = ast.parse(path.read_text("utf-8"))
    tree.body = [
        n for n in tree.body if not (isinstance(n, ast.If) and "TYPE_CHECKING" in ast.dump(n.test))
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_part_is_in_the_table():
    parts = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith(("_", "py.", "."))}
    assert parts == MAY_IMPORT.keys()


@pytest.mark.parametrize("part", sorted(MAY_IMPORT))
def test_a_part_imports_only_what_it_may(part):
    allowed = {part, *MAY_IMPORT[part], *OPEN_TO_ALL}
    wrong = []
    for path in modules_of(part):
        for name in imports_of(path):
            top, _, rest = name.partition(".")
            own = top == "evalarc_report" and rest and rest.partition(".")[0] not in allowed
            impure = part in ("grid", "rulings", "evidence", "stats", "sections") and top in IMPURE
            if own or impure or part not in ONLY_IN.get(top, {part}):
                wrong.append(f"{path.relative_to(ROOT)} imports {name}")
    assert wrong == []


def test_only_the_command_line_prints():
    printing = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "print"
    }
    assert printing == {"cli"}


def test_the_public_names_stay():
    released = """InputError JudgeResult LimitError Options OutputError Report ReportError Sandbox
    SiteResult Verification build_site calibrate failures judge panel to_dict trace_stability
    verify write_report"""
    assert set(released.split()) <= set(evalarc_report.__all__)
    assert all(getattr(evalarc_report, name) for name in evalarc_report.__all__)

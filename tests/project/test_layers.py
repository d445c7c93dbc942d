"""Data flows one way: readers, model, analysis, render."""

import ast
from graphlib import TopologicalSorter

import pytest
from support import ROOT

import evalarc_report
from evalarc_report.sections import SECTIONS

PACKAGE = ROOT / "evalarc_report"
OPEN_TO_ALL = {"errors", "limits", "formatting", "version"}
MAY_IMPORT = {
    **{name: set() for name in (*OPEN_TO_ALL, "resources", "model")},
    "readers": {"model"},
    "stats": set(),
    "grid": {"model"},
    "rulings": {"model", "grid"},
    "evidence": {"model", "grid", "rulings", "stats"},
    "sections": {"model", "grid", "rulings", "evidence", "stats"},
    "runner": {"model", "stats"},
    "bundle": {"model"},
    "render": {"model", "resources"},
    "api": {
        "model",
        "resources",
        "readers",
        "grid",
        "rulings",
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
# The types of `Report.stability` and the like, which only the type checker imports.
RELEASED_ATTRIBUTES = {
    ("evalarc_report.model.report", f"evalarc_report.sections.{name}.types.{name.title()}")
    for name in ("stability", "calibration", "panel", "failures")
}
# What a section offers to those that build on it: its result, and how that is said and listed.
OFFERED = {"types", "wording", "rows"}
IMPURE = {"os", "io", "time", "datetime", "tempfile", "shutil", "random"}


def modules_of(part):
    return sorted((PACKAGE / part).rglob("*.py")) or [PACKAGE / f"{part}.py"]


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in sorted(PACKAGE.rglob("*.py"))}


def imports_of(path):
    """Every name that a module imports, inside a function or only for type checking too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def own_imports_of(path):
    """The modules of the package that a module imports, or imports a name from."""
    found = {name if name in MODULES else name.rpartition(".")[0] for name in imports_of(path)}
    return found & MODULES.keys()


def test_every_part_is_in_the_table():
    parts = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith(("_", "py.", "."))}
    assert parts == MAY_IMPORT.keys()


@pytest.mark.parametrize("part", sorted(MAY_IMPORT))
def test_a_part_imports_only_what_it_may(part):
    allowed = {part, *MAY_IMPORT[part], *OPEN_TO_ALL}
    wrong = []
    for path in modules_of(part):
        for name in imports_of(path):
            if (name_of(path), name) in RELEASED_ATTRIBUTES or name.endswith("model.base.Interval"):
                continue
            top, _, rest = name.partition(".")
            own = top == "evalarc_report" and rest and rest.partition(".")[0] not in allowed
            impure = part in ("grid", "rulings", "evidence", "stats", "sections") and top in IMPURE
            if own or impure or part not in ONLY_IN.get(top, {part}):
                wrong.append(f"{path.relative_to(ROOT)} imports {name}")
    assert wrong == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: own_imports_of(path) for name, path in MODULES.items()}
    assert set(TopologicalSorter(graph).static_order()) == MODULES.keys()  # else a CycleError


def imports_between_sections():
    """Yield the importing section, the imported one, and the module of that."""
    names = {entry.name for entry in SECTIONS}
    for section in names:
        for path in modules_of(f"sections/{section}"):
            for module in own_imports_of(path):
                other, _, inner = module.removeprefix("evalarc_report.sections.").partition(".")
                if other in names - {section}:
                    yield section, other, inner


def test_a_section_imports_only_what_an_earlier_one_offers():
    order = [entry.name for entry in SECTIONS]
    wrong = [
        (section, other, inner)
        for section, other, inner in imports_between_sections()
        if inner not in OFFERED or order.index(other) > order.index(section)
    ]
    assert wrong == []


def test_the_comparison_imports_no_other_section():
    assert [each for each in imports_between_sections() if each[0] == "comparison"] == []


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

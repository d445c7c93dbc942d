"""A search for a class's name finds one class."""

import ast
from collections import defaultdict

from support import ROOT

PACKAGE = ROOT / "evalarc_report"


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        module = path.relative_to(PACKAGE).as_posix()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}

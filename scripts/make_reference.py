"""Write again what is made from the fields of `Options`: the docs' list and the keywords' types.

python scripts/make_reference.py
"""

import ast
from itertools import groupby
from pathlib import Path

from evalarc_report.cli.options import every_flag, help_of
from evalarc_report.model import options

ROOT = Path(__file__).resolve().parent.parent
START, END = "<!-- flags: made by scripts/make_reference.py -->\n", "<!-- end of flags -->\n"
KEYWORDS = '''"""The options as keywords, for editors. Made by scripts/make_reference.py."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from evalarc_report.model.doubt import DoubtCode
from evalarc_report.model.options import Scale


class Keywords(TypedDict, total=False):
    """The fields of `Options`."""

'''


def flag_lists() -> str:
    """List the flags of each group, with their help."""
    lines = []
    for group, flags in groupby(every_flag(), key=lambda item: item[1].group):
        lines += ["", f"### {group}", ""]
        for name, flag in flags:
            spellings = [part for each in flag.spellings for part in each.split("/")]
            usage = ", ".join(
                f"`{s} {flag.metavar}`" if flag.metavar else f"`{s}`" for s in spellings
            )
            lines.append(f"- {usage}{_only_for(flag.commands)}: {help_of(name, flag)}")
    return "\n".join([*lines, "", ""])


def _only_for(commands: tuple[str, ...]) -> str:
    """Name a flag's commands, unless every report on a judge takes it."""
    if set(options.JUDGE_REPORTS) <= set(commands):
        return ""
    return " (only " + ", ".join(f"`{name}`" for name in commands) + ")"


def keywords() -> str:
    """The source of `model/keywords.py`."""
    tree = ast.parse(Path(options.__file__).read_text("utf-8"))
    fields = next(n for n in tree.body if isinstance(n, ast.ClassDef) and n.name == "Options").body
    types = {
        ast.unparse(field.target): ast.unparse(_Bare().visit(field.annotation)).replace("'", '"')
        for field in fields
        if isinstance(field, ast.AnnAssign)
    }
    lines = [
        f'    {name}: {types[name]}\n    """{flag.help}"""\n' for name, flag in options.flags()
    ]
    return KEYWORDS.replace(
        "\n\nfrom collections", "\n\n# ruff: noqa: E501\n\nfrom collections"
    ) + "".join(lines)


class _Bare(ast.NodeTransformer):
    """Takes the constraints and the flag off a type."""

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if ast.unparse(node.value) == "Annotated" and isinstance(node.slice, ast.Tuple):
            return self.visit(node.slice.elts[0])
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name("float") if node.id == "Share" else node


def wanted() -> dict[Path, str]:
    """Each file as it should be."""
    docs = ROOT / "docs" / "reference" / "commands.md"
    before, _, rest = docs.read_text("utf-8").partition(START)
    return {
        docs: before + START + flag_lists() + END + rest.partition(END)[2],
        ROOT / "evalarc_report" / "model" / "keywords.py": keywords(),
    }


if __name__ == "__main__":
    for path, text in wanted().items():
        path.write_text(text, "utf-8")

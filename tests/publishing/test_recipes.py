import re
import shlex
import shutil

import pytest
import yaml
from support import ROOT, cli

DOCS = ROOT / "docs"
COMMAND = re.compile(r"^ *(?:- |sh ')?evalarc-report ([^'\n]+)", re.MULTILINE)
BLOCKS = re.findall(
    r"```\w+\n(.*?)```", (DOCS / "reference" / "ci.md").read_text("utf-8"), re.DOTALL
)
RECIPES = {f"ci.md-{number}": block for number, block in enumerate(BLOCKS, 1)} | {
    name: (DOCS / "examples" / name).read_text()
    for name in ("github-pages.yml", "gitlab-ci.yml", "Jenkinsfile")
}


@pytest.mark.parametrize("name", [name for name, text in RECIPES.items() if COMMAND.search(text)])
def test_the_recipes_commands_run(name, support_data, tmp_path):
    (tmp_path / "judgments").mkdir()
    shutil.copy(support_data / "judge-small.csv", tmp_path / "judgments")
    for command in COMMAND.findall(RECIPES[name]):
        result = cli(*shlex.split(re.sub(r'"\$[^"]+"', "abc1234", command)), cwd=tmp_path)
        assert result.code == 0, result.stderr


def test_the_page_lists_the_actions_inputs():
    inputs = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    section = (
        (DOCS / "reference" / "ci.md")
        .read_text("utf-8")
        .partition("| Input |")[2]
        .partition("\n\n")[0]
    )
    assert re.findall(r"^\| `([\w-]+)`", section, re.MULTILINE) == list(inputs)

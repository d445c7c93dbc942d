"""What holds for all the tools' readers."""

import gzip
import json
import re
from pathlib import Path

import pytest
from readers.tools.tool_files import FIXTURES, load, read, save

from evalarc_report import InputError
from evalarc_report.readers.formats import FORMATS
from evalarc_report.readers.tools.verdicts import failure_text

SAMPLES = {
    "inspect": "inspect/panel.json",
    "promptfoo": "promptfoo/cached.json",
    "deepeval": "deepeval/repeat.json",
    "pydantic-evals": "pydantic-evals/score-and-assertion.json",
    "strands-evals": "strands-evals/run-2.json",
    "ragas": "ragas/run-1.csv",
    "mlflow": "mlflow/run-2.csv",
    "agentcore": "agentcore/trace-2.json",
}
JSON_SAMPLES = [name for name in SAMPLES.values() if name.endswith(".json")]


@pytest.mark.parametrize(("tool", "name"), SAMPLES.items())
@pytest.mark.parametrize(
    "encode",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
    ids=["gzip", "utf-16", "windows"],
)
def test_the_format_is_detected_from_the_content(tmp_path, tool, name, encode):
    (tmp_path / "results").write_bytes(encode((FIXTURES / name).read_text(encoding="utf-8")))
    result = read(tmp_path / "results")
    assert result.formats == {tool}
    assert result.values() == read(name).values()


@pytest.mark.parametrize(
    "text",
    [
        "case_id,user_input,response,score\na,Q,A,1\n",
        "id,trace_id,request,response,value\na,t,Q,A,1\n",
        '{"case_id": "a", "score": 1, "version": 1, "status": "ok", "results": [], "cases": 1}\n',
    ],
)
def test_a_judgment_table_with_a_tools_column_names_is_still_a_table(tmp_path, text):
    assert read(save(tmp_path / "a.txt", text)).formats == {"table"}


@pytest.mark.parametrize("tool", SAMPLES)
def test_forcing_a_format_on_another_tools_file_is_an_input_error(tool):
    for name in set(SAMPLES.values()) - {SAMPLES[tool]} | {"inspect/scored-once.eval"}:
        if not name.startswith(tool):
            with pytest.raises(InputError):
                read(name, format=tool)


@pytest.mark.parametrize("name", JSON_SAMPLES)
@pytest.mark.parametrize("share", [0.05, 0.5, 0.98])
def test_a_file_cut_short_is_refused_even_in_a_folder(tmp_path, name, share):
    text = json.dumps(load(name), indent=1)
    save(tmp_path / "1.json", text)
    save(tmp_path / "2.json", text[: int(len(text) * share)])
    with pytest.raises(InputError, match=r"2\.json: .*JSON"):
        read(tmp_path)


def places(value, seen, path=""):
    """Each kind of place in a JSON value once, as its container and key."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in list(keys):
        kind = f"{path}.{key if isinstance(key, str) else '*'}"
        if kind not in seen:
            seen.add(kind)
            yield value, key
        yield from places(value[key], seen, kind)


@pytest.mark.parametrize("name", [*JSON_SAMPLES, "inspect/mode.json", "inspect/legacy.json"])
def test_a_wrong_type_anywhere_is_read_or_is_a_located_error(tmp_path, name):
    document = load(name)
    for container, key in places(document, set()):
        original = container[key]
        for wrong in (None, True, -1, 10**400, "", [None], {"id": []}):
            container[key] = wrong
            path = save(tmp_path / "a.json", json.dumps(document))
            try:
                assert read(path, format=name.partition("/")[0], split_panels=True).judgments
            except InputError as error:
                assert "a.json" in error.where
        container[key] = original


def test_a_wrong_type_is_named_by_its_path(tmp_path):
    run = load("deepeval/repeat.json")
    run["testCases"][2]["metricsData"][1]["score"] = "high"
    with pytest.raises(InputError, match=r"testCases\[2\]\.metricsData\[1\]\.score: found 'high'"):
        read(save(tmp_path / "a.json", run))


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            'Failed.\nTraceback (most recent call last):\n  File "/home/me/a.py", line 3\n'
            "    judge()\nKeyError: 'grade'\n",
            "Failed. KeyError: 'grade'",
        ),
        ("Error: down\n    at call (/home/me/a.js:3:9)", "Error: down"),
        ("No file '/home/my name/rubric.txt'", "No file '<path>'"),
        (r"Cannot open C:\Users\me\rubric.txt now", "Cannot open <path> now"),
        ("429 from https://example.com/v1/chat", "429 from https://example.com/v1/chat"),
        ("Bad request: {'messages': [{'role': 'user', 'content': 'Grade this'}]}", "Bad request:"),
        ("\x1b[31mTimed out\x1b[0m", "Timed out"),
        ("x" * 100_000, "x" * 299 + "…"),
    ],
    ids=["python", "node", "posix", "windows", "url", "request", "colour", "long"],
)
def test_a_failure_is_shown_without_its_traceback_paths_or_request(message, shown):
    assert failure_text(message) == shown


@pytest.mark.parametrize("tool", SAMPLES)
def test_each_tool_has_a_page_that_names_its_format(tool):
    page = Path(__file__).parents[3] / "docs" / "reference" / "tools" / f"{tool}.md"
    assert tool in FORMATS
    assert re.search(f"`--format {tool}`", page.read_text(encoding="utf-8"))

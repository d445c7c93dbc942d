"""Mutations of valid files give a report or a located error, never a traceback.

`EVALARC_REPORT_FUZZ=2000` tries that many mutations of each file, and new ones each time.
"""

import copy
import csv
import gzip
import io
import json
import os
import random
import re
import shutil
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from readers.test_untidy_tables import CLEAN, FORMS, LINES
from readers.tools.tool_files import eval_members, load
from samples import not_strict, trace
from support import CONTROLS, ROOT

import evalarc_report as api
from evalarc_report.readers.files import paths, replies

EXAMPLES = int(os.environ.get("EVALARC_REPORT_FUZZ", "0"))
fuzzing = settings(
    max_examples=EXAMPLES or 12,
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
seeds = st.integers(0, 2**64).map(random.Random)

TOOLS = ROOT / "tests" / "fixtures" / "tools"
VALUES = [
    None, True, False, 0, -1, 0.5, 1e308, -1e308, 5e-324, 2**64, 10**400, float("nan"),
    float("inf"), "", " ", "0", "N/A", "pass", "C", "\ud800", "\0", "²", "a\nb", "x" * 300,
    [], [None], [[]], [{}], ["a", 1], {}, {"": None}, {"value": {}},
]  # fmt: skip
SNIPPETS = [
    b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b"{", b"}", b"[", b"]", b"\\",
    b"\\ud800", b"-", b"1e999", b"9" * 5000, b"null", b"<", b"sep=\n",
]  # fmt: skip


def places(value):
    """Every list or object within the value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def change_values(document, rng):
    for _ in range(rng.randint(1, 3)):
        if not (found := list(places(document))):
            break
        (parent, key), (other, other_key) = rng.choice(found), rng.choice(found)
        action = rng.randrange(6)
        if action == 0:
            del parent[key]
        elif action == 1 and isinstance(parent, list):
            parent.append(copy.deepcopy(parent[key]))
        else:
            parent[key] = copy.deepcopy(other[other_key] if action == 2 else rng.choice(VALUES))
    return document


def change_bytes(data, rng):
    start = rng.randrange(len(data))
    end = start + rng.choice([0, 0, 1, 1, 8, 200, len(data)])
    middle = rng.choice([b"", rng.randbytes(1), rng.choice(SNIPPETS), data[start:end] * 2])
    return data[:start] + middle + data[end:]


def zipped(members):
    """A zip with no time in it, so that a seed gives the same bytes every day."""
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return saved.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def change_member(data, rng):
    """A zip that is sound, with one member that is not."""
    members = unzipped(data)
    name = rng.choice(list(members))
    return zipped({**members, name: mutated(name, members[name], rng)})


def mutated(name, data, rng):
    if rng.random() < 0.25:
        return change_bytes(data, rng)
    if name.endswith(".json"):
        return json.dumps(change_values(json.loads(data), rng)).encode()
    if name.endswith(".jsonl"):
        rows = change_values(list(map(json.loads, data.splitlines())), rng)
        return "\n".join(map(json.dumps, rows)).encode()
    if name.endswith(".csv"):
        rows = change_values(list(csv.reader(io.StringIO(data.decode(), newline=""))), rng)
        saved = io.StringIO()
        csv.writer(saved).writerows(row if isinstance(row, list) else [row] for row in rows)
        return saved.getvalue().encode("utf-8", "replace")
    return (change_member if name in ("t.xlsx", "t.eval") else change_bytes)(data, rng)


def tool_runs():
    """Each tool's fixtures, with the files that are runs of one another together."""
    groups = {}
    for path in sorted(TOOLS.glob("*/*")):
        name = f"{path.parent.name}/{re.sub(r'-[0-9]$', '', path.stem)}"
        groups.setdefault(name, {})[path.name] = path.read_bytes()
    for files in groups.values():
        if len(files) == 1:
            files |= {f"again-{name}": data for name, data in files.items()}
    return groups


JUDGMENTS = {
    "csv": {"t.csv": CLEAN.encode()},
    "jsonl": {"t.jsonl": LINES.encode()},
    "json": {"t.json": FORMS["json array"]},
    "gz": {"t.gz": gzip.compress(CLEAN.encode(), mtime=0)},
    "xlsx": {"t.xlsx": zipped({**unzipped(FORMS["workbook"]), "docProps/core.xml": b"<a/>"})},
    "parquet": {"t.parquet": FORMS["parquet"]},
    "eval": {"t.eval": zipped(dict(eval_members(load("inspect/epochs.json"))))},
    "trace": {f"{run}.json": json.dumps(trace(run)).encode() for run in "ab"},
    **tool_runs(),
}


def attempt(build, folder):
    """Build and write a report, which must verify; or fail with a message that says where."""
    try:
        report = build()
    except api.InputError as error:
        assert error.where
        assert error.found
        assert error.fix
        return
    api.write_report(report, folder / "report", junit=folder / "junit.xml")
    for path in (folder / "report").glob("*.json"):
        json.loads(path.read_text("utf-8"), parse_constant=not_strict)
    assert api.verify(folder / "report").differences == []


def report_of(kind, files, folder):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    gate = {} if kind == "trace" else {"pass_at_least": 0.5}
    options = api.Options(changed_outputs="exclude", **gate)
    return api.trace_stability([folder / name for name in files], options)


@pytest.mark.parametrize("kind", JUDGMENTS)
def test_the_files_are_valid_before_they_are_mutated(kind, tmp_path):
    assert api.to_dict(report_of(kind, JUDGMENTS[kind], tmp_path))["summary"]["assessed_judgments"]


@pytest.mark.parametrize("kind", JUDGMENTS)
@fuzzing
@given(rng=seeds)
def test_mutated_judgments(kind, rng):
    files = dict(JUDGMENTS[kind])
    # The same change to every file gets past the checks that compare them.
    state, everywhere = rng.getstate(), rng.random() < 0.5
    for name in files if everywhere else [rng.choice(list(files))]:
        rng.setstate(state)
        rng.random()
        files[name] = mutated(name, files[name], rng)
    with tempfile.TemporaryDirectory() as place:
        attempt(lambda: report_of(kind, files, Path(place)), Path(place))


SIDE_TABLES = {
    "rulings": (
        b"case_id,evaluator,label,annotator,queue,failure_class\n"
        b"007,tone,pass,Ann,random,Vague\n7,,0.2,Bo,,Vague\n7,tone,fail,Ann,contested,\n",
        lambda path: api.calibrate(map(json.loads, LINES.splitlines()), path),
    ),
    "decisions": (b"decision_id,failure_class,title\nd1,Vague,One\nd2,,Two\n", api.failures),
}


@pytest.mark.parametrize("kind", SIDE_TABLES)
@fuzzing
@given(rng=seeds)
def test_mutated_rulings_and_decisions(kind, rng):
    data, build = SIDE_TABLES[kind]
    with tempfile.TemporaryDirectory() as place:
        path = Path(place, "table.csv")
        path.write_bytes(mutated(path.name, data, rng))
        attempt(lambda: build(path), path.parent)


@pytest.fixture(scope="module", params=[False, True], ids=["whole", "without text"])
def report(request, tmp_path_factory):
    built = api.trace_stability(CONTROLS, api.Options(omit_text=request.param))
    return api.write_report(built, tmp_path_factory.mktemp("report")).parent


@pytest.mark.parametrize("name", ["manifest.json", "stability.json", "index.html"])
@fuzzing
@given(rng=seeds)
def test_a_mutated_report_does_not_verify(report, name, rng):
    old = (report / name).read_bytes()
    facts = re.search(rb'id="facts">([^<]*)', old)
    new = (
        old.replace(facts[1], mutated(".json", facts[1], rng)) if facts else mutated(name, old, rng)
    )
    with tempfile.TemporaryDirectory() as place:
        folder = shutil.copytree(report, Path(place, "report"))
        (folder / name).write_bytes(new)
        for path in (folder, folder / name) if facts else (folder,):
            try:
                result = api.verify(path)
            except api.InputError:
                continue
            json.dumps(result.model_dump(mode="json"), allow_nan=False)
            # A manifest may be spelled another way, or leave out an option at its default.
            assert not result.verified or new == old or name == "manifest.json"


REPLY_PIECES = [
    "[[", "]]", "[", "{", "}", '"', "'", "\\", "```", "json", '{"a": ', '{"a": 1}', "Score", ":",
    "**", " ", "\n", "7", "/10", ",", "PASS", "<score>", "[RESULT]", "\\ud800", "\0", "²", "1e999",
]  # fmt: skip


@fuzzing
@given(rng=seeds)
def test_mutated_replies(rng):
    for times in [1] * 50 + [2_000]:
        reply = "".join(rng.choices(REPLY_PIECES, k=rng.randint(1, 12))) * times
        value = paths.opened(reply)
        assert value == reply or isinstance(value, dict | list)
        paths.value_at(reply, ["a", "0", "#score"])
        marks = {step: paths.value_at(reply, [step]) for step in replies.STEPS}
        assert all(mark is None or (mark and mark in reply) for mark in marks.values())
        form = replies.form_of([reply])
        assert form is None or marks[form]


PATTERN_PIECES = [
    "{agent}", "{evaluator}", "{case_id}", "{x}", "*", "{", "}", ".", "_", "+", "|", "(", "a", "b",
    "tone", "0", " as ", "agent=", "run_id=", ",", "#row", "#short(", ")", ":", "=", "person",
]  # fmt: skip
HEADERS = [
    "id", "question", "model", "a_tone", "b_tone", "a.tone", "judge_score", "human", "winner",
    "winner_swapped", "run", "response", "error", "status", "Run 1", "Run 2", "label", "rater",
]  # fmt: skip
CELLS = [None, "", 0, 1, 2, 0.5, True, "A", "B", "pass", "gpt-4o", "human", "Total", "Score: 4",
         "4/5", [1, 0], {"tone": 1}, [{"score": 1}], "Error: 429", "1e999", "1,234"]  # fmt: skip


@fuzzing
@given(rng=seeds)
def test_any_table_and_any_pattern(rng, tmp_path_factory):
    file = tmp_path_factory.mktemp("fuzz") / "t.jsonl"
    for _ in range(4):
        columns = {name: rng.sample(CELLS, 2) for name in rng.sample(HEADERS, rng.randint(1, 6))}
        rows = [{name: rng.choice(cells) for name, cells in columns.items()} for _ in range(7)]
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        typed = "".join(rng.choices(PATTERN_PIECES, k=rng.randint(1, 5)))
        for options in ({}, {"columns": {"score": typed}}, {"value_meanings": [typed]}):
            with suppress(api.InputError):
                assert api.audit(file, **options).grid.case_ids

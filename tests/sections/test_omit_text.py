"""`--omit-text`: a marker in every text field reaches no file."""

import base64
import csv
import gzip
import json
import re

import pytest
from sections.section_support import attempts, repeated, rulings
from support import CONTROLS, ROOT, write_csv

MARKER = "zqmarkerzq"
TOOLS = ROOT / "tests" / "fixtures" / "tools"
TEXT_KEYS = re.compile(
    r"(.*/)?(goal|explanation|rationale|reasons?|comment|error_?(message)?|message"
    r"|(user_|actual_?|expected_?)?(inputs?|output)|response|request|raw|content|text|answer"
    r"|completion|target|question|traceback|vars)",
    re.IGNORECASE,
)
NAMES = {"role", "type", "source", "id", "model", "stop_reason"}


def text(field):
    return f"The {field} says {MARKER}"


def marked(value, inside=False):
    """The JSON value with the marker before every text, leaving names and ids alone."""
    if isinstance(value, dict):
        return {key: marked(item, is_text(key, inside)) for key, item in value.items()}
    if isinstance(value, list):
        return [marked(item, inside) for item in value]
    return f"{MARKER} {value}" if inside and value and isinstance(value, str) else value


def is_text(key, inside):
    return key not in NAMES and bool(inside or TEXT_KEYS.fullmatch(key))


def marked_copy(path, folder):
    copy = folder / path.name
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as file:
            return write_csv(copy, marked(list(csv.DictReader(file))))
    copy.write_text(json.dumps(marked(json.loads(path.read_bytes()))))
    return copy


def leaks(*paths):
    """The files that hold the marker, plainly or in a compressed part of the page."""
    found = []
    for file in (f for path in paths for f in (path, *path.rglob("*")) if f.is_file()):
        data = file.read_bytes()
        packed = re.findall(rb'<script type="application/gzip"[^>]*>([^<]*)<', data)
        parts = [data, *(gzip.decompress(base64.b64decode(part)) for part in packed)]
        if any(MARKER.encode() in part.lower() for part in parts):
            found.append(file.name)
    return found


def check(desk, *command):
    """The marker reaches the page as a rule, and no file under --omit-text."""
    shown = desk.run(*command, "--no-embed-inputs", to="shown")
    assert leaks(desk.folder / "shown" / "index.html"), shown.stderr
    hidden = desk.run(*command, "--omit-text", "--junit", "junit.xml", "--external-css")
    assert leaks(desk.folder / "report", desk.folder / "junit.xml") == []
    assert MARKER not in hidden.stdout
    assert (desk.folder / "junit.xml").is_file()
    assert not (desk.folder / "report" / "inputs").exists()
    for key in ("summary", "calibration", "panel"):
        assert hidden.json.get(key) == shown.json.get(key)


@pytest.mark.parametrize("command", ["trace-stability", "calibrate", "panel"])
def test_tables_rulings_counterexamples_notes_and_a_baseline(desk, command):
    fields = ("explanation", "input", "output", "claim", "lines", "address", "finder", "extra")
    judgments = [
        row | {f: text(f) for f in fields} | {"error": text("error") * (row["passed"] is None)}
        for judge in "ab"
        for row in repeated("PR", "-P", "RR", judge=judge)
    ]
    labels = rulings("RPP", note=text("note"), failure_class="lenient")
    (desk.folder / "notes.md").write_text(text("notes"))
    desk.run(command, judgments, "--labels", labels, to="old")
    extra = ["--notes", "notes.md", "--baseline", "old", "--require", "ships"]
    if command == "panel":
        extra += ["--counterexamples", attempts("failed", "error", output=text("output"))]
    check(desk, command, judgments, "--labels", labels, *extra)


def test_decisions(desk):
    check(desk, "failures", [{"decision_id": 1, "failure_class": "a", "title": text("title")}])


def test_trace_inputs(desk):
    copies = [marked_copy(path, desk.folder) for path in CONTROLS]
    for copy in copies:
        data = json.loads(copy.read_bytes())
        data["provenance"]["description"] = text("description")
        data["configuration"]["model_parameters"] = {"system": text("parameter")}
        for case in data["cases"]:
            case["spans"][0]["attributes"]["gen_ai.prompt"] = text("span")
        copy.write_text(json.dumps(data))
    check(desk, "trace-stability", *copies)


@pytest.mark.parametrize(
    "pattern",
    [
        "agentcore/session-*.json",
        "deepeval/repeat.json",
        "inspect/epochs.json",
        "inspect/panel.json",
        "inspect/two-graders.json",
        "mlflow/*.csv",
        "promptfoo/repeat.json",
        "promptfoo/legacy.json",
        "pydantic-evals/repeat.json",
        "ragas/*.csv",
        "strands-evals/*.json",
    ],
)
def test_the_logs_of_other_tools(desk, pattern):
    copies = [marked_copy(path, desk.folder) for path in sorted(TOOLS.glob(pattern))]
    gate = [] if pattern.startswith("inspect") else ["--pass-at-least", 0.5]
    check(desk, "panel", *copies, *gate, "--changed-outputs", "exclude")


def test_ids_that_promptfoo_makes_from_variables_and_rubrics(desk):
    copy = marked_copy(TOOLS / "promptfoo" / "repeat.json", desk.folder)

    def unnamed(value):
        rubric = {"value": text(value["value"])} if value.get("type") == "llm-rubric" else {}
        return {k: v for k, v in value.items() if k not in ("description", "metric")} | rubric

    copy.write_text(json.dumps(json.loads(copy.read_bytes(), object_hook=unnamed)))
    shown = desk.run("trace-stability", copy, to="shown")
    assert all(MARKER in case["case_id"] for case in desk.section("stability", "shown")["cases"])
    hidden = desk.run("trace-stability", copy, "--omit-text", "--junit", "junit.xml")
    assert leaks(desk.folder / "report", desk.folder / "junit.xml") == []
    assert hidden.json["summary"] == shown.json["summary"]


def unnamed_promptfoo_log(folder):
    """Tests known by their variables, with two rubrics under one metric and one under none."""
    log = json.loads((TOOLS / "promptfoo" / "repeat.json").read_bytes())
    for row in log["results"]["results"]:
        question = text(row["testCase"].pop("description"))
        row["vars"] = row["testCase"]["vars"] = {"question": question}
        parts = row["gradingResult"]["componentResults"]
        for part in parts:
            part["assertion"] |= {"value": text(part["assertion"]["metric"]), "metric": "quality"}
        parts.append(parts[0] | {"assertion": {"type": "llm-rubric", "value": text("rubric")}})
    (folder / "log.json").write_text(json.dumps(log))
    return folder / "log.json"


RUBRIC = f"llm-rubric: {text('rubric')}"


def test_options_rulings_and_a_baseline_may_name_hidden_ids_in_plain(desk):
    log = unnamed_promptfoo_log(desk.folder)
    labels = [
        {"case_id": text(case), "evaluator": RUBRIC, "label": "reject", "failure_class": "lenient"}
        for case in ("refund-window", "gift-card", "unknown")
    ]
    chosen = "--evaluator", RUBRIC, "--pass-at-least", f"{RUBRIC}=0.95", "--labels", labels
    desk.run("trace-stability", log, to="old")
    shown = desk.run("trace-stability", log, *chosen, "--baseline", "old", to="shown").json
    hidden = desk.run("trace-stability", log, *chosen, "--baseline", "old", "--omit-text")
    assert leaks(desk.folder / "report") == []
    assert MARKER not in hidden.stdout
    assert hidden.json["summary"] == shown["summary"]
    assert hidden.json["baseline"] == shown["baseline"]
    assert (shown["baseline"]["added"], shown["baseline"]["removed"]) == (0, 0)
    (judge,) = hidden.json["calibration"]["judges"].values()
    assert (judge["tn"], hidden.json["calibration"]["rulings"]["unmatched"]) == (2, 1)
    assert next(iter(judge["by_evaluator"])).startswith("llm-rubric: sha256-")


def test_a_baseline_with_hidden_ids_serves_a_report_that_shows_them(desk):
    log = unnamed_promptfoo_log(desk.folder)
    desk.run("trace-stability", log, "--omit-text", to="old")
    change = desk.run("trace-stability", log, "--baseline", "old").json["baseline"]
    assert (change["compared"], change["added"], change["removed"]) == (6, 0, 0)


def test_a_case_id_that_repeats_the_input_is_hidden_wherever_it_is_named(desk):
    def asked(rows):
        return [row | {"case_id": text(row["case_id"])} for row in rows]

    votes = [row for judge in "ab" for row in asked(repeated("PR", "RR", judge=judge))]
    votes = [row | {"input": row["case_id"], "output": "An answer"} for row in votes]
    first, second = asked(rulings("PPP", output_sha256="0" * 64)), asked(rulings("RR"))
    labels = "--labels", first, "--labels", second, "--labels", asked(rulings("P"))
    runs = asked(attempts("failed", "failed") + attempts("failed", case_id="c9"))
    result = desk.run("panel", votes, *labels, "--counterexamples", runs, "--omit-text")
    assert {notice["code"] for notice in result.json["warnings"]} >= {
        "rulings_unmatched",
        "rulings_outdated",
        "rulings_replaced",
        "counterexamples_unmatched",
    }
    assert result.json["panel"]["vetoed"] == 1
    assert leaks(desk.folder / "report") == []


def test_an_unmatched_id_stays_readable_where_it_cannot_be_text(desk):
    labels = [*rulings("PPP"), {"case_id": text("question"), "label": "pass"}]
    result = desk.run("calibrate", repeated("P", "R"), "--labels", labels, "--omit-text")
    plain, hidden = result.json["calibration"]["rulings"]["unmatched_cases"]
    assert (plain, hidden[:7]) == ("c2", "sha256-")


def test_a_question_column_that_serves_as_the_id_is_hidden(desk):
    rows = [{"question": text("question"), "run_id": run, "passed": True} for run in (1, 2)]
    result = desk.run("trace-stability", rows, "--column", "case_id=question", "--omit-text")
    assert (result.code, leaks(desk.folder / "report")) == (0, [])


@pytest.mark.parametrize(
    ("name", "warned"), [("Where is it?", True), ("I want my money back", True), ("1 and 5", False)]
)
@pytest.mark.parametrize("command", ["trace-stability", "failures"])
def test_a_kept_id_that_reads_as_text_is_pointed_out(desk, command, name, warned):
    rows = [row | {"case_id": name, "failure_class": "a"} for row in repeated("PR")]
    result = desk.run(command, rows[:1] if command == "failures" else rows, "--omit-text")
    assert ("ids_like_text" in {notice["code"] for notice in result.json["warnings"]}) == warned


def private(desk, *command):
    """Run with --omit-text, and require that no file, packed or not, has the marker."""
    hidden = desk.run(*command, "--omit-text", "--junit", "junit.xml")
    assert hidden.code == 0, hidden.stderr
    assert leaks(desk.folder / "report", desk.folder / "junit.xml") == []
    assert MARKER not in hidden.stdout
    return hidden.json


def labelled(letters):
    words = {"P": text("good label"), "R": text("bad label"), "-": text("missing label")}
    return [
        {"case_id": f"c{i}", "label": words[x], "output": f"{text('output')} {i} {x}"}
        for i, x in enumerate(letters)
    ]


@pytest.mark.parametrize("command", ["audit", "calibrate", "panel", "compare"])
def test_failure_classes_annotators_and_prose_options_are_hidden(desk, command):
    labels = [
        {k: v for k, v in row.items() if k != "output"}
        | {"annotator": who, "failure_class": text("class"), "note": text("note")}
        | {"queue": "random", "side": "after"}
        for who in (f"{MARKER}@example.org", text("annotator"))
        for row in labelled("PRPRPP")
    ]
    inputs = (
        [labelled("PRPRRR"), labelled("PRPRR-")] if command == "compare" else [labelled("PRPRR-")]
    )
    options = ["--pass-label", text("good label"), "--missing-value", text("missing label")]
    if command != "compare":
        options += ["--classes", text("class")]
    found = private(desk, command, *inputs, "--labels", labels, *options)
    if command != "compare":
        score = next(iter(found["calibration"]["judges"].values()))
        assert (score["tp"], score["tn"], score["fn"]) == (2, 2, 1)
        assert len(found["calibration"]["rulings"]["annotators"]) == 2


def test_a_hidden_pass_label_still_serves_in_the_command_that_the_page_shows(desk):
    rows = labelled("PPR")
    private(desk, "audit", rows, "--pass-label", text("good label"))
    manifest = json.loads((desk.folder / "report" / "manifest.json").read_bytes())
    (digest,) = manifest["options"]["pass_labels"]["*"]
    again = desk.run("calibrate", rows, "--labels", rulings("PPR"), "--pass-label", digest, to="b")
    assert again.json["calibration"]["judges"]["judge"]["agreed"] == 3


def test_a_decisions_class_that_is_a_sentence_is_hidden(desk):
    private(desk, "failures", [{"decision_id": 1, "failure_class": text("class")}])


def verdict(i, step=2):
    return "pass" if i % step else "fail"


BY_VALUES = {
    "one verdict": lambda i: {"ticket_id": f"T-{i}", text("verdict header"): verdict(i)},
    "criteria": lambda i: {
        "ticket_id": f"T-{i}",
        f"Is the tone of {MARKER} right?": verdict(i),
        f"Is the accuracy of {MARKER} good?": verdict(i, 3),
    },
    "judges": lambda i: {
        "id": i,
        "output": text("output"),
        f"gpt-4o verdict as {MARKER} saw it": verdict(i),
        f"claude-3 verdict as {MARKER} saw it": verdict(i, 3),
    },
    "a person beside": lambda i: {
        "id": i,
        f"The judge verdict for {MARKER} here": verdict(i),
        f"The human label for {MARKER} here": verdict(i, 3),
    },
    "text as the id": lambda i: {
        f"The question that {MARKER} asked": f"{text('question')} {i}?",
        f"The answer that {MARKER} got": f"{text('answer')} {i}.",
        "verdict": verdict(i),
    },
    "models": lambda i: {
        "id": i // 2,
        "model": f"{MARKER}-{'ab'[i % 2]}@example.org",
        "output": f"{text('output')} {i}",
        "passed": verdict(i, 3),
    },
    "an unread prompt": lambda i: {
        "id": i // 2,
        "variant": f"{text('system prompt')} {'AB'[i % 2]}",
        "passed": verdict(i, 3),
    },
    "evaluators": lambda i: {
        "id": i // 2,
        "check": f"{MARKER} {['polite', 'right'][i % 2]}?",
        "passed": verdict(i, 3),
    },
    "failure marks": lambda i: {
        "id": i,
        "passed": verdict(i),
        f"The judge error for {MARKER} here": text("error") * (i == 3),
        text("slice header"): text("slice") + "AB"[i % 2],
    },
}


@pytest.mark.parametrize("command", ["audit", "compare"])
@pytest.mark.parametrize("shape", BY_VALUES)
def test_a_table_that_is_read_by_its_values(desk, shape, command):
    rows = [BY_VALUES[shape](i) for i in range(24)]
    sides = [rows[::2], rows[1::2]] if shape == "models" else [rows, rows[:-2]]
    private(desk, command, *(sides if command == "compare" else [rows]))


def test_rulings_that_are_read_by_their_values(desk):
    judged = [BY_VALUES["models"](i) for i in range(24)]
    labels = [
        {text("id header"): row["id"], "agent": row["model"], text("human label"): verdict(i)}
        for i, row in enumerate(judged)
    ]
    labels.append(labels[0] | {"agent": text("unknown agent")})
    found = private(desk, "audit", judged, "--labels", labels)["calibration"]
    assert (found["judges"]["judge"]["n"], found["rulings"]["unmatched"]) == (24, 1)


def test_rulings_find_the_criteria_whose_headers_are_hidden(desk):
    rows = [BY_VALUES["criteria"](i) for i in range(24)]
    found = private(desk, "audit", rows, "--labels", rows[:10])["calibration"]
    assert [own["n"] for own in found["judges"]["judge"]["by_evaluator"].values()] == [10, 10]


def test_cases_that_await_their_judge(desk):
    rows = [{"id": i, "output": text("output"), text("header"): text("cell")} for i in range(5)]
    private(desk, "audit", rows)

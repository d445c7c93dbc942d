"""Small inputs for the core tests, and ways to look at what they give."""

import json

from support import CONTROLS, cli, write_csv

import evalarc_report as api

CONTROLS_SHA256 = "8bd84193b28c09bffe8d140d9dacaf46d729c5300f9babc4b709a06d7dcb021c"
MARKS = {True: "P", False: "R", None: "-"}


def rows_of(scores, field="score", **shared):
    """A table's rows from each case's values in run order."""
    return [
        {"case_id": case, "run_id": run, field: value, **shared}
        for case, values in scores.items()
        for run, value in enumerate(values, 1)
    ]


def summary_of(inputs, **options):
    return api.to_dict(api.trace_stability(inputs, api.Options(**options)))["summary"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def not_strict(constant):
    raise AssertionError(f"{constant} is not JSON")


class Desk:
    """A folder in which to save inputs and run `trace-stability` on them."""

    def __init__(self, folder):
        self.folder = folder
        self.report = folder / "report"

    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list) and name.endswith(".csv"):
            write_csv(path, content)
        elif isinstance(content, list) and name.endswith(".jsonl"):
            path.write_text("".join(json.dumps(row) + "\n" for row in content))
        elif isinstance(content, list | dict):
            path.write_text(json.dumps(content, indent=1))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def table(self, scores, field="score", **shared):
        return self.save("table.csv", rows_of(scores, field, **shared))

    def traces(self, documents):
        return [self.save(f"run-{n}.json", each) for n, each in enumerate(documents, 1)]

    def run(self, *args):
        return cli("trace-stability", *args, "--overwrite", cwd=self.folder)

    def built(self, *args):
        result = self.run(*args)
        assert result.code == 0, result.stderr
        return result

    def refused(self, *args):
        """The message of a run that must exit 2 and leave the folder as it was."""
        before = sorted(self.folder.iterdir()), contents(self.folder)
        result = self.run(*args)
        assert (result.code, result.stdout) == (2, ""), result.stderr
        assert (sorted(self.folder.iterdir()), contents(self.folder)) == before
        return result.stderr

    @property
    def stability(self):
        text = (self.report / "stability.json").read_text("utf-8")
        return json.loads(text, parse_constant=not_strict)

    @property
    def targets(self):
        cases = self.stability["cases"]
        return [{"case_id": c["case_id"], **target} for c in cases for target in c["targets"]]

    @property
    def page(self):
        return (self.report / "index.html").read_text("utf-8")

    def votes(self, *args):
        """Build, and give each case's votes: P for pass, R for reject, - for not assessed."""
        self.built(*args)
        return {
            target["case_id"]: "".join(MARKS[o["accepted"]] for o in target["observations"])
            for target in self.targets
        }


def controls():
    return [json.loads(path.read_text("utf-8")) for path in CONTROLS]


def trace(run_id):
    """One run over two cases, with every level and both kinds of rating. Only `a` calls a skill."""

    def result(evaluator, session, ids, **fields):
        context = {"spanContext": {"sessionId": session, **ids}}
        return {"evaluatorId": evaluator, "context": context, **fields}

    def case(name, calls):
        session, trace_id = f"session-{name}", f"trace-{name}"
        results = [
            result("goal", session, {}, value=1),
            result("tone", session, {"traceId": trace_id}, label="good"),
            *(
                result("use", session, {"traceId": trace_id, "spanId": "s1"}, value=1)
                for _ in calls
            ),
        ]
        return {
            "case_id": name,
            "session_id": session,
            "trace_ids": [trace_id],
            "spans": [{"traceId": trace_id, "spanId": "s1", "attributes": {"session.id": session}}],
            "skill_observation_complete": True,
            "skill_calls": calls,
            "evaluation_response": {"evaluationResults": results},
        }

    receipt = {
        "schema": "skills-anywhere-load-1",
        "name": "refund",
        "load_id": "load-1",
        "bundle_sha256": "c" * 64,
    }
    call = {"name": "refund", "trace_id": "trace-a", "span_id": "s1", "receipt": receipt}
    numeric = {"kind": "numeric", "min": 0, "max": 1, "pass_at_least": 0.5}
    labels = {"kind": "categorical", "labels": ["good", "poor"], "pass_labels": ["good"]}
    return {
        "schema_version": "evalarc.trace-input.v1",
        "run_id": run_id,
        "provenance": {"kind": "synthetic", "description": "Scripted."},
        "dataset": {
            "id": "refunds",
            "version": "1",
            "cases": [
                {"id": "a", "goal": "Refund an order.", "expected_skills": ["refund"]},
                {"id": "b", "goal": "Say hello.", "expected_skills": []},
            ],
        },
        "configuration": {
            "model": "agent",
            "model_parameters": {"temperature": 1},
            "prompt_sha256": "a" * 64,
            "tools_sha256": "b" * 64,
            "skills": {"refund": "c" * 64},
        },
        "evaluators": [
            {"id": "goal", "revision": "1", "level": "session", "rating": dict(numeric)},
            {"id": "tone", "revision": "1", "level": "trace", "rating": labels},
            {"id": "use", "revision": "1", "level": "skill", "rating": dict(numeric)},
        ],
        "cases": [case("a", [call]), case("b", [])],
    }


REMOVED = object()


def put(document, path, value):
    """Set the value at a path such as `cases[0].spans`. One past a list's end appends."""
    *parents, last = (int(s) if s.isdigit() else s for s in _steps(path))
    place = document
    for step in parents:
        place = place[step]
    if value is REMOVED:
        del place[last]
    elif isinstance(place, list) and last == len(place):
        place.append(value)
    else:
        place[last] = value
    return document


def _steps(path):
    return path.replace("[", ".").replace("]", "").split(".")

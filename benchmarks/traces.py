"""Sets of `evalarc.trace-input.v1` files that come just under the peer's size limits."""

import json
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.scores import ERROR, GATE, draw_quality, draw_score
from benchmarks.texts import EXPLANATION_LENGTH, Writer

CASES = 200
SET_LIMIT = 16 * 2**20
FILE_LIMIT = 4 * 2**20
SPAN_TEXT_LENGTH = 150

Json = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """How many evaluators and spans each case has, and how often it is judged."""

    evaluators: int
    spans: int
    runs: int


def write_traces(folder: Path, shape: Shape, seed: int) -> None:
    """Write one file for each run, with texts as long as the limits allow."""
    limit = min(SET_LIMIT // shape.runs, FILE_LIMIT)
    stretch = 1.0
    for _ in range(30):
        files = _files(shape, stretch, seed)
        fill = max(map(len, files)) / limit
        if 0.99 <= fill < 1:
            break
        stretch *= 0.996 / fill
    else:
        raise SystemExit(f"No text length brings {shape} just under the size limit.")
    for run, content in enumerate(files, 1):
        (folder / f"run-{run}.json").write_bytes(content)


def _files(shape: Shape, stretch: float, seed: int) -> list[bytes]:
    random = Random(seed)
    recording = _recording(shape, stretch, random)
    qualities = [[draw_quality(random) for _ in range(shape.evaluators)] for _ in range(CASES)]
    files = []
    for run in range(1, shape.runs + 1):
        cases = [
            {**case, "evaluation_response": _response(case["session_id"], row, stretch, random)}
            for case, row in zip(recording["cases"], qualities, strict=True)
        ]
        document = {**recording, "run_id": f"run-{run}", "cases": cases}
        files.append(json.dumps(document, separators=(",", ":")).encode())
    return files


def _recording(shape: Shape, stretch: float, random: Random) -> Json:
    writer = Writer(random)
    cases = [_case(number, shape.spans, stretch, random) for number in range(CASES)]
    goals = [{"id": c["case_id"], "goal": writer.prose(80), "expected_skills": []} for c in cases]
    rating = {"kind": "numeric", "min": 0, "max": 1, "pass_at_least": GATE}
    return {
        "schema_version": "evalarc.trace-input.v1",
        "provenance": {"kind": "synthetic", "description": "Generated for a benchmark."},
        "dataset": {"id": "benchmark", "version": "1", "cases": goals},
        "configuration": {
            "model": "example-agent",
            "model_parameters": {"temperature": 0},
            "prompt_sha256": random.randbytes(32).hex(),
            "tools_sha256": random.randbytes(32).hex(),
            "skills": {},
        },
        "evaluators": [
            {"id": _evaluator_id(number), "revision": "1", "level": "session", "rating": rating}
            for number in range(shape.evaluators)
        ],
        "cases": cases,
    }


def _case(number: int, spans: int, stretch: float, random: Random) -> Json:
    session_id, trace_id = f"session-{number:03}", random.randbytes(16).hex()
    writer = Writer(random)
    return {
        "case_id": f"case-{number:03}",
        "session_id": session_id,
        "trace_ids": [trace_id],
        "skill_observation_complete": True,
        "skill_calls": [],
        "spans": [
            {
                "traceId": trace_id,
                "spanId": random.randbytes(8).hex(),
                "name": random.choice(("chat", "execute_tool", "retrieve", "invoke_agent")),
                "attributes": {
                    "session.id": session_id,
                    "gen_ai.usage.output_tokens": random.randrange(20, 900),
                    "gen_ai.completion": writer.prose(SPAN_TEXT_LENGTH * stretch),
                },
            }
            for _ in range(spans)
        ],
    }


def _response(session_id: str, qualities: list[float], stretch: float, random: Random) -> Json:
    writer = Writer(random)
    results = []
    for number, quality in enumerate(qualities):
        result: Json = {
            "evaluatorId": _evaluator_id(number),
            "context": {"spanContext": {"sessionId": session_id}},
        }
        score = draw_score(random, quality)
        if score is None:
            result.update(errorCode="ThrottlingException", errorMessage=ERROR)
        else:
            result.update(value=score, explanation=writer.explanation(EXPLANATION_LENGTH * stretch))
        results.append(result)
    return {"evaluationResults": results}


def _evaluator_id(number: int) -> str:
    return f"criterion-{number:02}"

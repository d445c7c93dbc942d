"""What Ollama, Gemini, OpenRouter, LiteLLM and Anthropic do that a plain client would misread."""

import errno
import json
import time
from pathlib import Path

import pytest
from runner.judge_support import answers
from runner.loopback import completion, failure
from support import cli, write_csv

import evalarc_report as er
from evalarc_report.model.seats import Seat
from evalarc_report.runner.endpoint_seat import RATE_LIMIT_GROWTH, wait_before_retry
from evalarc_report.runner.responses import Failure, Response


def ask_about(project, server, cases, **settings):
    project.write_cases(*cases)
    project.write_seats(server.seat | {"prompt": "{{ output }}"} | settings)


def of_words(*counts):
    return [{"case_id": f"c{n}", "output": "answers " * count} for n, count in enumerate(counts)]


def counting(cut):
    """A server with four tokens to three words, which then cuts the prompt as given."""
    return lambda text: completion(usage={"prompt_tokens": cut(len(text.split()) * 4 // 3)})


@pytest.mark.parametrize(
    ("cut", "words", "failed"),
    [
        (lambda n: min(n, 2048), (50, 1500, 1600, 5000), [False, False, True, True]),
        (lambda n: min(n, 2048), (50, 1600, 1700, 1800), [False, True, True, True]),
        (lambda n: n if n <= 4096 else 2050, (50, 3000, 3100), [False, False, True]),
        (lambda n: n, (50, 1536, 1536, 1537, 5000), [False] * 5),
        (lambda n: 1000, (10, 50, 300), [False] * 3),
    ],
)
def test_a_verdict_on_a_prompt_that_was_cut_is_an_error(project, server, cut, words, failed):
    server.script = [counting(cut)]
    ask_about(project, server, of_words(*words))
    project.judge()
    assert [row["passed"] is None for row in project.judgments] == failed
    assert ["OLLAMA_CONTEXT_LENGTH" in (row["error"] or "") for row in project.judgments] == failed
    server.script = [counting(lambda n: n)]
    again = project.judge(retry_errors=True)
    assert (again.calls, again.errors) == (sum(failed), 0)


def test_a_run_whose_every_prompt_is_cut_stops(project, server):
    server.script = [counting(lambda n: 2048)]
    ask_about(project, server, of_words(*range(3000, 3030)))
    with pytest.raises(er.InputError, match="larger OLLAMA_CONTEXT_LENGTH"):
        project.judge()
    assert len(server.requests) == 10


@pytest.mark.parametrize(("total", "written"), [(553, 533), (171, 151), (None, 151)])
def test_thinking_that_is_only_in_the_total_is_paid_for(project, server, total, written):
    usage = {"prompt_tokens": 20, "completion_tokens": 151, "total_tokens": total}
    server.script = [completion(usage=usage)]
    project.write_seats(server.seat | {"input_price": 1, "output_price": 10})
    assert project.judge().cost_usd == pytest.approx((20 + 10 * written) / 1e6)


def google(quota, delay):
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProject"}]}]
    error = {"code": 429, "details": [*details, {"retryDelay": delay}]}
    return 429, json.dumps([{"error": error}])


def test_the_default_waits_outlast_a_minute():
    retries, backoff = (Seat.model_fields[name].default for name in ("retries", "backoff"))
    waits = [wait_before_retry(n + 1, backoff, 0, RATE_LIMIT_GROWTH) for n in range(retries)]
    assert sum(waits) >= 85


@pytest.mark.parametrize(
    ("body", "header", "seconds"),
    [
        (google("PerMinute", "37s")[1], "", 37),
        ("Please retry in 7.5s.", "", 7.5),
        ("", "12", 12),
        ("", "nan", 0),
    ],
)
def test_the_wait_that_a_server_asks_for(body, header, seconds):
    assert Failure(429, Response(429, body, header)).asked_wait == seconds


@pytest.mark.parametrize("says_how_long", [True, False])
def test_a_limit_by_the_minute_loses_no_call(project, server, says_how_long):
    """Ten calls to a window. The minute and the backoff are both a hundredth of their size."""
    window = {"ends": 0, "used": 0}

    def limited(message):
        now = time.monotonic()
        if now >= window["ends"]:
            window.update(ends=now + 0.6, used=0)
        window["used"] += 1
        if window["used"] <= 10:
            return completion()
        left = f"{window['ends'] - now + 0.001:.3f}s"
        return google("PerMinute", left) if says_how_long else (429, "slow down")

    server.script = [limited]
    ask_about(project, server, answers(30), retries=4, backoff=0.01)
    assert project.judge(repeats=3, concurrency=8).errors == 0


def test_a_402_with_a_wait_is_tried_again(project, server):
    server.script = [(*failure(402, code=402), ("Retry-After", "0.01")), completion()]
    assert (project.judge().errors, len(server.requests)) == (0, 2)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (failure(402, message="requires more credits, or fewer max_tokens"), "Set max_tokens"),
        (failure(400, type="budget_exceeded"), "used up"),
        (failure(429, type="budget_exceeded"), "used up"),
        (failure(400, message="You have reached your specified API usage limits."), "used up"),
        (failure(429, details={"error_code": "enforced_spend_limit_reached"}), "used up"),
        (failure(403, message="Budget limit exceeded"), "used up"),
        (google("PerDay", "20s"), "too late to wait for"),
        ((429, "slow down", ("Retry-After", "3600")), "too late to wait for"),
    ],
)
def test_a_spent_budget_stops_the_run_at_once(project, server, response, message):
    server.script = [completion(), response]
    ask_about(project, server, answers(5))
    with pytest.raises(er.InputError, match=message):
        project.judge(concurrency=1)
    assert (len(server.requests), len(project.judgments)) == (2, 1)


def served_by(provider, passed=True):
    status, body = completion(json.dumps({"passed": passed}))
    return status, json.dumps(json.loads(body) | {"provider": provider})


@pytest.mark.parametrize(("own", "key"), [({}, "provider"), ({"provider": "x"}, "judge_provider")])
@pytest.mark.parametrize("repeats", [1, 2])
def test_providers_are_recorded_and_are_no_agents(project, server, own, key, repeats):
    server.script = [served_by("Alpha"), served_by("Beta", False)] * 6 * repeats
    ask_about(project, server, [case | own for case in answers(12)])
    project.judge(repeats=repeats, concurrency=1)
    resumed = project.judge(repeats=repeats)
    assert [notice.code for notice in resumed.warnings] == ["provider_changed"]
    assert [row[key] for row in project.judgments[:2]] == ["Alpha", "Beta"]
    assert own.items() <= project.judgments[0].items()
    found = er.to_dict(er.audit(resumed))
    sizes = [found["found"][name] for name in ("agents", "judges", "evaluators", "runs")]
    assert sizes == [1, 1, 1, repeats]
    assert not [each for each in found["warnings"] if "provider" in each["message"]]


def test_one_provider_is_no_warning(project, server):
    server.script = [served_by("Alpha")]
    assert project.judge(repeats=2).warnings == ()


@pytest.mark.parametrize("full_at", ["judges.toml", "evalarc-report.toml"])
def test_init_leaves_nothing_on_a_full_disk(tmp_path, monkeypatch, full_at):
    real_open = Path.open

    def opened(path, mode="r", *args, **keywords):
        file = real_open(path, mode, *args, **keywords)

        def full(data):
            raise OSError(errno.ENOSPC, "No space left on device")

        if path.name == full_at and mode == "xb":
            file.write = full
        return file

    write_csv(tmp_path / "a.csv", answers(3))
    command = [
        "init",
        "a.csv",
        "--rubric",
        "Right",
        "--base-url",
        "http://127.0.0.1:1/v1",
        "--model",
        "m",
    ]
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", opened)
        assert cli(*command, cwd=tmp_path).code == 2
    assert list(tmp_path.glob("*.toml")) == []
    assert cli(*command, cwd=tmp_path).code == 0

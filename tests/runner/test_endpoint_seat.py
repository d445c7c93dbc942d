"""Endpoint seats, against a loopback server that plays back scripted responses."""

import json
import re
import subprocess

import pytest
from runner.judge_support import claim, wait_until
from runner.loopback import KEY, SLOW, completion, failure

from evalarc_report.errors import InputError
from evalarc_report.runner.endpoint_seat import LONGEST_WAIT, wait_before_retry

pytest.importorskip("openai")


def test_each_repeat_is_a_fresh_request_that_holds_only_the_case(project, server):
    project.write_cases(claim(claim="{{ 7 * 7 }} <b>", finder="linter"))
    project.write_seats({**server.seat, "parameters.temperature": 0.5})
    project.judge(repeats=3, concurrency=1)
    message = {"role": "user", "content": "{{ 7 * 7 }} <b> at a.py:3\n    f = open(p)\n"}
    assert len(server.requests) == 3
    for path, headers, body in server.requests:
        assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
        assert body == {"model": "m", "messages": [message], "temperature": 0.5}
        assert "Cookie" not in headers


def test_the_model_is_the_one_that_the_server_names(project, server):
    server.script = [completion(), (400, "no"), completion(model=None)]
    result = project.judge(repeats=3, concurrency=1)
    models = [
        (r["judge_model"], r["model_source"], r["configured_model"]) for r in project.judgments
    ]
    assert models == [("served-2", "server", "m"), (None, None, "m"), ("m", "config", "m")]
    assert "model_changed" in [notice.code for notice in result.warnings]


def test_429_and_500_are_tried_again(project, server):
    server.script = [(429, "slow down"), (500, "oops"), completion()]
    project.judge()
    assert ([row["passed"] for row in project.judgments], len(server.requests)) == ([True], 3)


@pytest.mark.parametrize(
    ("response", "reason", "requests"),
    [
        ((429, "slow down"), "HTTP 429 after 3 tries: slow down", 3),
        ((500, "oops"), "HTTP 500 after 3 tries: oops", 3),
        ((408, "too slow"), "HTTP 408 after 3 tries: too slow", 3),
        (failure(200, code=429), "HTTP 200 after 3 tries, holding error 429", 3),
        (failure(200, type="rate_limit_error"), "holding error 429", 3),
        ((200, '{"choices": [{"error": {"code": 502}}]}'), "holding error 502", 3),
        (failure(200, message="odd"), "HTTP 200 after 1 try: .*odd", 1),
        (failure(429, message="You exceeded your current quota"), "HTTP 429 after 3 tries", 3),
        (failure(403, message="Region not supported"), "403 after 1 try: .*Region not", 1),
        (failure(403, message="flagged by moderation"), "refused by the content filter", 1),
        (failure(400, code="content_filter"), "refused by the content filter", 1),
        (failure(400, code="context_length_exceeded"), "over the model's token limit", 1),
        (completion(None, finish="length"), "cut off at the token limit before any answer", 1),
        (completion("", finish="length"), "cut off at the token limit before any answer", 1),
        (completion(None, finish="content_filter"), "refused by the content filter", 1),
        (completion(None, refusal="I cannot help."), "the model refused: I cannot help.", 1),
        (completion([{"type": "refusal", "refusal": "No."}]), "the model refused: No.", 1),
        (completion('<think>{"passed": true}'), "not one JSON object", 1),
        ((404, "no such model"), "HTTP 404 after 1 try", 1),
        ((200, "<html>"), "not a chat completion", 1),
        ((200, '{"choices": []}'), "not a chat completion", 1),
        ((200, "[1]"), "not a chat completion", 1),
        (completion(None), "not a chat completion", 1),
        (completion("I would reject this."), "not one JSON object", 1),
        (completion('{"passed": fa', finish="length"), "cut off at the token limit", 1),
    ],
)
def test_a_failed_call_is_an_error_and_not_a_reject(project, server, response, reason, requests):
    server.script = [response]
    project.judge()
    (row,) = project.judgments
    assert re.search(reason, row["error"])
    assert (row["passed"], row["judge_model"], len(server.requests)) == (None, None, requests)


def test_a_response_that_trickles_for_ever_times_out(project, server):
    server.script = [SLOW]
    project.judge(timeout=0.5)
    assert project.judgments[0]["error"] == "the request timed out after 0.5 s"


def test_a_kill_abandons_requests_in_flight_and_records_none(project, server):
    server.script = [SLOW]
    command = project.command("--repeats", "8", "--concurrency", "8", "--timeout", "9999")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_until(lambda: len(server.requests) == 8 or run.poll() is not None)
        finally:
            run.terminate()
        said = run.communicate()[1]
    assert (run.returncode, len(server.requests), said.count("\n")) == (130, 8, 1), said
    assert not (project.output / "judgments.jsonl").exists()


def test_a_server_that_is_gone_is_an_error(project, server):
    server.shutdown()
    server.server_close()
    project.judge()
    assert project.judgments[0]["error"].startswith("the connection failed")


def test_a_key_that_the_server_echoes_is_not_saved_or_shown(project, server):
    echo = completion(json.dumps({"passed": True, "explanation": KEY}))
    server.script = [(403, f"not for {KEY[:15]}***"), (400, "x" * 485 + KEY), echo, completion(KEY)]
    result = project.judge(repeats=4, concurrency=1)
    assert len(project.judgments) == 4
    assert KEY[:12] not in project.everything_saved + result.model_dump_json()


def test_a_seat_without_a_key_does_not_borrow_the_default_one(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    del server.seat["api_key_env"]
    project.write_seats(server.seat)
    project.judge()
    assert KEY not in str(server.requests[0][1])


def test_a_missing_key_stops_a_run_but_not_a_dry_run(project, server, monkeypatch):
    monkeypatch.delenv("SEAT_PASS")
    assert project.judge(dry_run=True).calls == 1
    with pytest.raises(InputError, match="SEAT_PASS is not set"):
        project.judge()
    assert server.requests == []


def test_a_prompt_that_fails_on_any_case_stops_before_the_first_call(project, server):
    project.write_cases(claim("c1"), claim("c2", address=None))
    with pytest.raises(InputError, match=r"case 'c2' .*'address' is undefined"):
        project.judge()
    assert server.requests == []


@pytest.mark.parametrize(
    ("content", "explanation"),
    [
        ('Perhaps {"passed": true}. No.\n</think>\n\n{"passed": false}', None),
        ('<think>Hm.</think>```json\n{"passed": false}\n```', None),
        ('{"passed": false, "explanation": "Stray </think> tag."}', "Stray </think> tag."),
        ('Hm.</think>{"passed": false, "explanation": "A </think>."}', "A </think>."),
        (
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": '{"passed": true}'}]},
                {"type": "text", "text": '{"passed": '},
                {"type": "text", "text": "false}"},
            ],
            None,
        ),
    ],
)
def test_the_answer_is_told_from_the_thinking(project, server, content, explanation):
    server.script = [completion(content)]
    project.judge()
    assert [(r["passed"], r["explanation"]) for r in project.judgments] == [(False, explanation)]


def test_only_the_headers_of_the_config_are_sent(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: ambient-1\nAuthorization: ambient-2")
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient-3")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "ambient-4")
    monkeypatch.setenv("GATE", "synthetic-gate-pass")
    project.write_seats({**server.seat, "headers.X-Team": "blue", "headers_env.X-Pass": "GATE"})
    server.script = [(400, "I got synthetic-gate-pass")]
    project.judge()
    headers = server.requests[0][1]
    assert "ambient" not in str(headers)
    assert (headers["X-Team"], headers["X-Pass"]) == ("blue", "synthetic-gate-pass")
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert "synthetic-gate-pass" not in project.everything_saved


def test_a_proxy_that_the_client_cannot_use_is_named(project, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.replace("http:", "gopher:"))
    with pytest.raises(InputError, match="Check HTTPS_PROXY"):
        project.judge()


def test_a_seat_keeps_its_connection(project, server):
    project.judge(repeats=6, concurrency=1)
    assert (len(server.requests), len(server.clients)) == (6, 1)


def test_tokens_latency_and_cost_are_recorded_even_for_an_unreadable_reply(project, server):
    usage = {"prompt_tokens": 1000, "completion_tokens": 50}
    boast = '{"passed": true, "cost_usd": 9, "input_tokens": 9}'
    server.script = [completion(usage=usage), completion("Hm.", usage=usage), completion(boast)]
    project.write_seats({**server.seat, "input_price": 2, "output_price": 10.0})
    result = project.judge(repeats=3, concurrency=1)
    names = ("input_tokens", "output_tokens", "cost_usd")
    assert [tuple(map(row.get, names)) for row in project.judgments] == [
        (1000, 50, 0.0025),
        (1000, 50, 0.0025),
        (None, None, None),
    ]
    assert all(row["latency_ms"] >= 0 for row in project.judgments)
    assert result.cost_usd == 0.005


def test_prices_can_be_added_afterwards(project, server):
    server.script = [completion(usage={"prompt_tokens": 100, "completion_tokens": 10})]
    assert project.judge().cost_usd is None
    project.write_seats({**server.seat, "input_price": 1, "output_price": 1})
    assert project.judge().calls == 0
    assert project.judgments[0]["cost_usd"] == 0.00011


def test_each_seats_prompt_is_saved_with_its_first_row(project, server):
    project.write_cases(claim("c1"), claim("c2"))
    project.write_seats(server.seat, {**server.seat, "prompt": "True? {{ claim }}"})
    project.judge(repeats=2)
    prompts = [row.get("judge_prompt") for row in project.judgments]
    assert prompts == [server.seat["prompt"], "True? {{ claim }}", *[None] * 6]


def test_a_dry_run_shows_the_message_that_is_then_sent(project, server):
    shown = project.judge(dry_run=True).prompt
    assert server.requests == []
    project.judge()
    assert [shown] == server.messages


def test_the_wait_doubles_obeys_retry_after_and_is_capped():
    assert 1 <= wait_before_retry(1, 1, 0) <= 1.25
    assert 4 <= wait_before_retry(3, 1, 0) <= 5
    assert wait_before_retry(1, 1, 30) == 30
    assert wait_before_retry(1, 1, 86400) == LONGEST_WAIT

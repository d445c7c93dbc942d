"""What the page is given: conversations as turns, and chunks packed on a thread."""

import json
import threading

import pytest

from evalarc_report.render.page import packing
from evalarc_report.render.page.details import Detail
from evalarc_report.render.page.transcripts import passages_of, transcript_of


def turns(value):
    return transcript_of(json.dumps(value))["turns"]


@pytest.mark.parametrize(
    "text",
    [
        'The "role" of the agent',
        '[{"role": "user", "content": "cut off',
        '{"role": "admin", "team": "billing"}',
        '[{"role": "user", "content": "hi"}, "role"]',
        '{"role": 3, "content": "x"}',
        '{"messages": [], "role": "user"}',
    ],
)
def test_other_text_is_no_transcript(text):
    assert transcript_of(text) is None


@pytest.mark.parametrize(
    "message",
    [
        {"tool_calls": [{"function": {"name": "look", "arguments": "{}"}}]},
        {"tool_calls": [{"function": "look", "arguments": {}}]},
        {"tool_calls": [{"name": "look", "args": {}}], "content": None},
        {"content": [{"type": "tool_use", "name": "look", "input": {}}]},
    ],
)
def test_a_tool_call_is_folded_in_any_spelling(message):
    assert turns([{"role": "assistant", **message}]) == [
        ("assistant", "", [("Call", "look", "{}")])
    ]


def test_nothing_that_a_conversation_holds_is_lost():
    parts = [{"type": "text", "text": "See this"}, {"type": "image", "url": "x.png"}]
    message = {"role": "user", "name": "kim", "content": parts, "mood": "cross"}
    (role, said, folds), (_, _, rest) = turns({"messages": [message], "locale": "de"})
    assert (role, said) == ("user (kim)", "See this")
    assert [(name, "x.png" in text) for _, name, text in folds] == [
        ("image", True),
        ("mood", False),
    ]
    assert rest == [("Field", "locale", "de")]


def test_a_very_long_conversation_says_how_much_is_left_off():
    transcript = transcript_of(json.dumps([{"role": "user", "content": "x" * 50_000}] * 7))
    assert (len(transcript["turns"]), transcript["cut"]) == (4, "3 more messages not shown")


def test_chunks_are_the_same_bytes_with_and_without_a_thread(monkeypatch):
    details = [Detail(None, {}, [f"{n**9:x}" * 20], (), 0) for n in range(6000)]
    packers, pack = set(), packing._chunk

    def watched(*args):
        packers.add(threading.current_thread())
        return pack(*args)

    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(packing, "_chunk", watched)
    threaded = list(packing.chunks("list", iter(details)))
    assert (len(packers), sum(chunk.rows for chunk in threaded)) == (2, 6000)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert list(packing.chunks("list", iter(details))) == threaded


def said(turns):
    return [(role, words, [fold[:2] for fold in folds]) for role, words, folds in turns]


def dumped(kind, content):
    return {
        "lc": 1,
        "id": ["langchain", "schema", "messages", kind],
        "kwargs": {"content": content},
    }


@pytest.mark.parametrize(
    "saved",
    [
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]},
        [{"type": "human", "content": "Hi"}, {"type": "ai", "data": {"content": "Hello"}}],
        {"messages": [[dumped("HumanMessage", "Hi"), dumped("AIMessage", "Hello")]]},
    ],
)
def test_other_ways_to_save_a_conversation(saved):
    turns = transcript_of(json.dumps(saved))["turns"]
    assert turns == [("user", "Hi", []), ("assistant", "Hello", [])]


def test_the_items_of_a_response():
    items = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Look it up."}]},
        {"type": "function_call", "name": "find", "arguments": "{}", "call_id": "c"},
        {"type": "function_call_output", "call_id": "c", "output": "Nine"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "9"}]},
    ]
    assert said(transcript_of(json.dumps(items))["turns"]) == [
        ("reasoning", "Look it up.", []),
        ("assistant", "", [("Call", "find")]),
        ("tool", "", [("Result", "")]),
        ("assistant", "9", []),
    ]


@pytest.mark.parametrize(
    "text", ['["One", "Two"]', "['One', 'Two']", '[{"page_content": "One"}, {"text": "Two"}]']
)
def test_a_list_of_contexts_is_numbered(text):
    assert passages_of(text)["turns"] == [("1", "One", []), ("2", "Two", [])]


@pytest.mark.parametrize("text", ["[1] A footnote", "[]", "[1, 2]", "[" * 5000, "['\\ud800']"])
def test_any_other_context_stays_as_it_is(text):
    assert passages_of(text) is None


def test_a_context_keeps_the_word_nan():
    text = "[{'text': 'garlic nan, rice', 'score': nan}]"
    assert passages_of(text)["turns"] == [("1", "garlic nan, rice", [])]

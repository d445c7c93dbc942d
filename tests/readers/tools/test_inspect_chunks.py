import json

import pytest
from readers.tools.tool_files import read, save_zip

from evalarc_report import InputError

CALL = {"function": "find", "arguments": {"text": "attachment://1"}}
PARTS = {
    "sample": {
        "id": "a/b",
        "input": "attachment://0",
        "output": {"completion": "Done."},
        "scores": {"judge": {"value": "C"}},
        "message_refs": [[0, 1], [2, 4]],
    },
    "metadata": {"language": "de"},
    "skeleton": {"spans": []},
    "messages/2": [
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "assistant", "content": "Done."},
    ],
    "messages/0": [{"role": "user"}, {"role": "assistant", "content": "The grader's reply."}],
    "events/0": [{"event": "span_begin", "type": "scorer", "id": "s", "name": "judge"}],
    "events/1": [{"event": "model", "span_id": "s", "model": "grader"}],
    "events/stats": {"chunks": []},
    "events/uuids": ["x", "y"],
    "calls/0": [{}],
    "attachments/0": ["Where is it?", "parcel"],
}


def log_of(path, parts):
    members = {f"samples/a/b_epoch_1/{name}.json": value for name, value in parts.items()}
    members["samples/whole_epoch_1.json"] = {"id": "whole", "scores": {"judge": {"value": "I"}}}
    members["header.json"] = {"status": "success", "eval": {"task": "t"}}
    return save_zip(path, [(name, json.dumps(value).encode()) for name, value in members.items()])


def test_a_chunked_sample_is_put_together_beside_a_whole_one(tmp_path):
    result = read(log_of(tmp_path / "a.eval", PARTS), by=["language"])
    assert result.values(by=["case_id"]) == {"a/b": ["C"], "whole": ["I"]}
    judgment = result.judgments[0]
    assert judgment.judge.model == "grader"
    assert judgment.subject.input == "Where is it?"
    assert judgment.subject.metadata == (("language", "de"),)
    call, answer = json.loads(judgment.subject.output)
    assert call["tool_calls"] == [{"name": "find", "arguments": {"text": "parcel"}}]
    assert answer["content"] == "Done."


@pytest.mark.parametrize("lost", ["sample", "messages/0", "events/0"])
def test_a_lost_chunk_is_named_as_that(tmp_path, lost):
    parts = {name: value for name, value in PARTS.items() if name != lost}
    with pytest.raises(InputError, match="a/b_epoch_1: this sample is stored in chunks"):
        read(log_of(tmp_path / "a.eval", parts))

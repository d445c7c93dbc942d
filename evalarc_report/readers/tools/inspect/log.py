"""An Inspect log, cut down to its scores, what was judged, and what its events say about them."""

import copy
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import zstandard

from evalarc_report.formatting import printable
from evalarc_report.model.judgment import Measures, Subject
from evalarc_report.readers import archive, jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import as_dict, checked
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import streaming
from evalarc_report.readers.tools.fields import metadata_of
from evalarc_report.readers.tools.inspect import schema
from evalarc_report.readers.tools.inspect.schema import SavedSample
from evalarc_report.readers.tools.texts import (
    Message,
    ToolCall,
    passages,
    released_digest,
    transcript,
)
from evalarc_report.readers.tools.verdicts import failure_text, measures_of

# Judged text compresses by a factor of a few. Past this length, a factor of fifty is filler.
_ANY_RATIO_LENGTH = 50_000_000
_TEXT_RATIO = 50
_ESCAPE = re.compile(r"\\([n'\"\\])")
_INPUT_TOKENS = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
_ATTACHMENT = "attachment://"
_ZSTANDARD = 93
_MEMBER_BYTES = 128 * 1024**2
_PARSED_BYTES = 400 * 1024**2
# Logs compress by a factor of tens. Past this size, a factor of hundreds is filler.
_ANY_RATIO_BYTES = 64 * 1024**2
_RATIO = 500
_CHUNK = re.compile(
    r"(samples/.*_epoch_\d+)/(sample|metadata|skeleton|[a-z]+/(?:\d+|stats|uuids))\.json"
)
_UNUSED_CHUNKS = ("skeleton", "events/stats", "events/uuids", "calls/")
_AS_JSON = "If the log is sound, convert it with `inspect log convert --to json`."


class ModelCall(NamedTuple):
    """One request that a scorer made to a model."""

    model: str
    reply: str | None
    error: str | None
    cached: bool
    measures: Measures | None


class SampleScore(NamedTuple):
    """One scorer's result for one sample."""

    value: schema.Value
    explanation: str | None
    reason: str | None = None
    panel: schema.PanelVotes | None = None


class EvalSample(NamedTuple):
    """One case in one epoch. The dicts are keyed as the sample's `scores` is."""

    at: str
    id: str
    epoch: int
    subject: Subject | None
    scores: Mapping[str, SampleScore]
    calls: Mapping[str, list[ModelCall]]
    stamps: Mapping[str, str]
    """The id and time of each score's event, which copies of a log keep and a re-scoring renews."""
    error: str | None
    edits: int = 0
    """How many of its scores a person changed or added."""
    released_digest: str | None = None
    """The digest of the completion alone, where the output is a transcript."""


class EvalLog(NamedTuple):
    """One file."""

    source: Source
    zipped: bool
    status: str
    spec: schema.EvalSpec
    samples: list[EvalSample]

    def edits(self) -> int:
        """Count the scores that a person changed or added."""
        return sum(sample.edits for sample in self.samples)


def read_log(source: Source, context: Context) -> EvalLog:
    """Read a log in either format."""
    zipped = bool(archive.member_names(source))
    if zipped:
        header, samples = _zipped_log(source, context)
    else:
        convert = partial(_sample, context, source)
        outline, samples = streaming.read_rows(source, [("samples",)], convert, ("status", "eval"))
        header = checked(schema.LogHeader, outline, source)
    spec = header.eval
    common = metadata_of(
        context, metadata=spec.metadata, tags=spec.tags, model=spec.model, task=spec.task
    )
    if common:
        for index, sample in enumerate(samples):
            subject = sample.subject or Subject()
            metadata = tuple(dict(common + subject.metadata).items())
            samples[index] = sample._replace(subject=subject._replace(metadata=metadata))
    return EvalLog(source, zipped, header.status, spec, samples)


def _zipped_log(source: Source, context: Context) -> tuple[schema.LogHeader, list[EvalSample]]:
    members = _header_and_samples(source, context)
    name, value = next(members)
    header = checked(schema.LogHeader, value, source, name)
    samples = []
    room = max(_ANY_RATIO_LENGTH, _TEXT_RATIO * source.size)
    for name, value in members:
        samples.append(_sample(context, source, value, name))
        room -= _text_length(samples[-1])
        if room < 0:
            found = f"the text so far passes the limit of {_TEXT_RATIO} times the file's size"
            raise source.past_limit(name, found, _AS_JSON)
    return header, samples


def _text_length(sample: EvalSample) -> int:
    """Count the characters that the sample keeps in memory."""
    kept: list[object] = [sample.id, *(sample.subject or ()), *sample.stamps.values()]
    kept += [field for score in sample.scores.values() for field in score]
    kept += [field for calls in sample.calls.values() for call in calls for field in call[:3]]
    return sum(len(str(field)) for field in kept if field is not None)


def _sample(context: Context, source: Source, value: object, at: str) -> EvalSample:
    sample = checked(SavedSample, value, source, at)
    saved = sample.scores or {}
    scores = {
        key: _score(original, sample, source, f"{at}.scores.{key}")
        for key, score in saved.items()
        if (original := _as_judged(score))
    }
    calls: dict[str, list[ModelCall]] = {}
    stamps = {}
    for key, index, event in _scorer_events(sample, source, at):
        made = calls.setdefault(key, [])
        if event.get("event") == "model":
            call = checked(schema.ModelEvent, event, source, f"{at}.events[{index}]")
            made.append(_call(call, scores.get(key), sample))
        elif event.get("event") == "score" and event.get("uuid"):
            stamps[key] = f"{event['uuid']} {event.get('timestamp')}"
    output = _completion(sample.output, sample)
    if sample.error and not scores and (not output or (sample.events and not calls)):
        output = None  # The solver failed, so whatever it left was never judged.
    error = _sample_error(sample.error.message, calls) if sample.error else None
    subject = _subject(sample, output, source, at)
    if sample.metadata and (metadata := metadata_of(context, metadata=sample.metadata)):
        subject = subject._replace(metadata=metadata)
    edits = sum(bool(score.history) for score in saved.values())
    released = released_digest(subject, output)
    return EvalSample(
        at, str(sample.id), sample.epoch, subject, scores, calls, stamps, error, edits, released
    )


def _as_judged(score: schema.SavedScore) -> schema.ScoreVersion | None:
    """Return the score before any edit, or None if a person added it.

    An edit puts the original first in `history`. An added score starts with the edit itself.
    """
    if not score.history:
        return score
    first = score.history[0]
    if first.provenance or len(score.history) == 1:
        return None
    return first


def _score(score: schema.ScoreVersion, sample: SavedSample, source: Source, at: str) -> SampleScore:
    votes = as_dict(as_dict(score.metadata).get("panel"))
    panel = None
    # A custom scorer may keep something else under this key.
    if {"votes", "size"} <= votes.keys():
        panel = checked(schema.PanelVotes, votes, source, f"{at}.metadata.panel")
    explanation = _text(score.explanation or "", sample) or None
    return SampleScore(score.value, explanation, score.reason, panel)


def _call(event: schema.ModelEvent, score: SampleScore | None, sample: SavedSample) -> ModelCall:
    reply = _completion(event.output, sample)
    if score and reply == score.explanation:
        reply = score.explanation  # One copy in memory.
    cached = event.cache == "read"
    measures = None if cached or event.output is None else _measures(event.output)
    return ModelCall(sys.intern(event.model), reply, event.error, cached, measures)


def _measures(output: schema.ModelOutput) -> Measures | None:
    """Return a call's cost. Inspect counts the tokens of the provider's prompt cache apart."""
    usage = as_dict(output.usage)
    read = sum(count for key in _INPUT_TOKENS if isinstance(count := usage.get(key), int))
    return measures_of(read, usage.get("output_tokens"), output.time, usage.get("total_cost"))


def _scorer_events(
    sample: SavedSample, source: Source, at: str
) -> Iterator[tuple[str, int, dict[str, object]]]:
    """Yield the events within each scorer's span, which is named by its score key."""
    keys: dict[str | None, str] = {}
    for index, event in enumerate(sample.events or ()):
        if not isinstance(event, dict):
            where = f"{at}.events[{index}]"
            raise source.error(where, "this is no event", "It should be an object.")
        span_id = event.get("span_id")
        if event.get("event") == "span_begin" and (keys or event.get("type") == "scorer"):
            span = checked(schema.SpanEvent, event, source, f"{at}.events[{index}]")
            if key := keys.get(span.parent_id) or (span.type == "scorer" and span.name):
                keys[span.id] = key
                yield key, index, event
        elif isinstance(span_id, str) and span_id in keys:
            yield keys[span_id], index, event


def _sample_error(message: str, calls: Mapping[str, list[ModelCall]]) -> str:
    """Find why a sample failed. Its message is an exception's repr, with the request in it."""
    for made in calls.values():
        if made and made[-1].error:
            return failure_text(made[-1].error)
    text = _ESCAPE.sub(lambda match: match[1].replace("n", "\n"), message)
    before, request, rest = text.partition("\nRequest:\n")
    return failure_text(before + rest.partition("\n\n")[2] if request else text)


def _subject(sample: SavedSample, completion: str | None, source: Source, at: str) -> Subject:
    """Return what was judged: the completion, or every turn if there were several or tool calls."""
    asked = None
    if isinstance(sample.input, list):
        asked = transcript(_message(turn, sample) for turn in sample.input)
    elif sample.input is not None:
        asked = _text(sample.input, sample)
    output = completion
    if (completion is not None or sample.scores) and (turns := _agent_turns(sample, source, at)):
        if completion and completion != turns[-1].content:
            turns.append(Message("assistant", completion))
        output = transcript(turns)
    metadata = as_dict(sample.metadata)
    reference, context = passages(sample.target), passages(metadata.get("context"))
    return Subject(asked, output, reference=reference, context=context)


def _completion(output: schema.ModelOutput | None, sample: SavedSample) -> str | None:
    """Return a model's reply. Logs before 0.3.123 have no `completion`, only the choice."""
    if output is None or not (output.completion or output.choices):
        return None
    content = output.choices[0].message.content if output.choices else ""
    return _text(output.completion or content, sample)


def _text(content: str | list[schema.ContentPart], sample: SavedSample) -> str:
    """Return the text of a message. A long one is stored apart, as an attachment."""
    if isinstance(content, list):
        return "\n".join(_text(part.text, sample) for part in content if part.text)
    if content.startswith(_ATTACHMENT):
        return (sample.attachments or {}).get(content.removeprefix(_ATTACHMENT), content)
    return content


def _agent_turns(sample: SavedSample, source: Source, at: str) -> list[Message]:
    """Return the messages from the agent's first reply on, or none if that is all there is."""
    messages = sample.messages or []
    replies = [i for i, each in enumerate(messages) if as_dict(each).get("role") == "assistant"]
    if isinstance(sample.input, list):
        replies = replies[sum(turn.role == "assistant" for turn in sample.input) :]
    if not replies or (len(replies) == 1 and not as_dict(messages[replies[0]]).get("tool_calls")):
        return []
    return [
        _message(
            checked(schema.ChatMessage, messages[index], source, f"{at}.messages[{index}]"), sample
        )
        for index in range(replies[0], len(messages))
    ]


def _message(turn: schema.ChatMessage, sample: SavedSample) -> Message:
    content = _text(turn.content, sample) or (turn.error.message if turn.error else "")
    calls = [ToolCall(c.function, _attached(c.arguments, sample)) for c in turn.tool_calls or ()]
    return Message(turn.role, content, tuple(calls))


def _attached(value: object, sample: SavedSample) -> object:
    """Return a call's arguments, with each attachment in its place."""
    if isinstance(value, dict):
        return {key: _attached(item, sample) for key, item in value.items()}
    if isinstance(value, list):
        return [_attached(item, sample) for item in value]
    if isinstance(value, str):
        return _text(value, sample)
    return value


def _header_and_samples(source: Source, context: Context) -> Iterator[tuple[str, object]]:
    """Yield a zip's header, then each sample, with its name.

    Members are unpacked one at a time, and never past their stated size.
    """
    with source.open() as stream:
        with archive.naming_damage(source, ""):
            file = zipfile.ZipFile(stream)
        # A sample that was retried is written again under its name, and the last one counts.
        members = {member.filename: member for member in file.infolist()}
        header = members.get("header.json") or members.get("_journal/start.json")
        if header is None:
            raise source.error("", "the zip file has no header.json", "Give an Inspect log.")
        wanted = {header.filename: {"": header}}
        for member in sorted(members.values(), key=lambda member: member.header_offset):
            name = member.filename
            if chunk := _CHUNK.fullmatch(name):
                if not chunk[2].startswith(_UNUSED_CHUNKS):
                    wanted.setdefault(chunk[1], {})[chunk[2]] = member
            elif name.startswith("samples/") and name.endswith(".json"):
                wanted[name] = {"": member}
        _refuse_oversized(wanted, source)
        for done, (name, parts) in enumerate(wanted.items(), 1):
            name = printable(name)
            with archive.naming_damage(source, name, zstandard.ZstdError):
                data = {part: _unpacked(file, member) for part, member in parts.items()}
            _refuse_dense(b"".join(data.values()), source, name)
            values = {
                part: jsondata.parse(data[part], source, printable(member.filename))
                for part, member in parts.items()
            }
            try:
                sample = _joined(values)
            except (KeyError, TypeError, ValueError):
                found = "this sample is stored in chunks, and one is missing or damaged"
                raise source.error(name, found, "Convert or copy the log again.") from None
            context.progress(f"Reading {source.name}", done * 1000 // len(wanted), 1000)
            yield name, sample


def _joined(parts: Mapping[str, Any]) -> object:
    """Put a sample together again, if Inspect stored it as a folder of chunks.

    A chunk is a piece of a list, named by the index of its first item. The sample refers to its
    messages by ranges of indexes, and to an attachment by its index.
    """
    if "" in parts:
        return parts[""]
    lists: dict[str, dict[int, object]] = {"messages": {}, "events": {}, "attachments": {}}
    for part, items in parts.items():
        kind, _, start = part.partition("/")
        if kind in lists:
            lists[kind].update(enumerate(items, int(start)))
    sample = dict(parts["sample"])
    ranges = sample.get("message_refs", ())
    return sample | {
        "metadata": parts.get("metadata"),
        "messages": [lists["messages"][i] for start, end in ranges for i in range(start, end)],
        "events": [lists["events"][i] for i in range(len(lists["events"]))],
        "attachments": {str(i): text for i, text in lists["attachments"].items()},
    }


def _unpacked(file: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with file.open(member) as opened:
            return opened.read(member.file_size + 1)
    if member.compress_type != _ZSTANDARD:
        raise ValueError(f"compression method {member.compress_type} is not one that Inspect uses")
    # zipfile reads Zstandard only from Python 3.14, but will hand over the bytes as they are.
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # It is that of the unpacked bytes, and is checked below.
    packed = file.read(stored)
    with zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as reader:
        data = reader.read(member.file_size + 1)
    if len(data) != member.file_size or zlib.crc32(data) != member.CRC:
        raise ValueError("the size or checksum is wrong")
    return data


def _refuse_oversized(samples: Mapping[str, Mapping[str, zipfile.ZipInfo]], source: Source) -> None:
    total = 0
    for name, parts in samples.items():
        size = sum(max(member.file_size, member.compress_size) for member in parts.values())
        if size > _MEMBER_BYTES:
            found = f"it unpacks to {size:,} bytes, and the limit is 128 MiB for one sample"
            raise source.past_limit(printable(name), found, _AS_JSON)
        total += sum(member.file_size for member in parts.values())
    if total > max(_ANY_RATIO_BYTES, _RATIO * source.size):
        found = f"it unpacks to {total:,} bytes, past the limit of {_RATIO} times its own size"
        raise source.past_limit("", found, _AS_JSON)


def _refuse_dense(data: bytes, source: Source, name: str) -> None:
    """Refuse JSON that would fill the memory: two bytes can make an object of two hundred."""
    if len(data) * 200 > _PARSED_BYTES:
        estimate = 200 * data.count(b"{") + 100 * data.count(b"[") + 60 * data.count(b",")
        if estimate > _PARSED_BYTES:
            found = "its values would pass the limit of 400 MiB of memory for one sample"
            raise source.past_limit(name, found, _AS_JSON)

"""The JSON members of an `.eval` zip, unpacked one at a time and never past their stated size."""

import copy
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import zstandard

from evalarc_report.formatting import printable
from evalarc_report.readers import archive, jsondata
from evalarc_report.readers.source import Source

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
AS_JSON = "If the log is sound, convert it with `inspect log convert --to json`."


def header_and_samples(source: Source) -> Iterator[tuple[str, object, float]]:
    """Yield the header, then each sample: its name, its value and the share read so far."""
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
            yield name, sample, done / len(wanted)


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
            raise source.past_limit(printable(name), found, AS_JSON)
        total += sum(member.file_size for member in parts.values())
    if total > max(_ANY_RATIO_BYTES, _RATIO * source.size):
        found = f"it unpacks to {total:,} bytes, past the limit of {_RATIO} times its own size"
        raise source.past_limit("", found, AS_JSON)


def _refuse_dense(data: bytes, source: Source, name: str) -> None:
    """Refuse JSON that would fill the memory: two bytes can make an object of two hundred."""
    if len(data) * 200 > _PARSED_BYTES:
        estimate = 200 * data.count(b"{") + 100 * data.count(b"[") + 60 * data.count(b",")
        if estimate > _PARSED_BYTES:
            found = "its values would pass the limit of 400 MiB of memory for one sample"
            raise source.past_limit(name, found, AS_JSON)

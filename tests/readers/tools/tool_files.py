"""Reading the tools' files, and writing variations of them."""

import json
import struct
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import zstandard

from evalarc_report.model.options import Options
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import find_sources

FIXTURES = Path(__file__).parents[2] / "fixtures" / "tools"
DEFLATE, ZSTANDARD = 8, 93


class Read(NamedTuple):
    judgments: list
    formats: set
    warnings: dict

    def values(self, by=("case_id", "evaluator")):
        """Each target's values in run order. A judgment that is not assessed gives its status."""
        found = defaultdict(list)
        for judgment in sorted(self.judgments, key=run_order):
            key = tuple(getattr(judgment, field) for field in by)
            found[key if len(key) > 1 else key[0]].append(value_of(judgment))
        return dict(found)

    def all(self, field):
        return {getattr(judgment, field) for judgment in self.judgments}

    def failures(self):
        return [j for j in self.judgments if j.reading.status != "assessed"]


def run_order(judgment):
    return (
        (0, judgment.run) if isinstance(judgment.run, str) else (judgment.source, judgment.run or 0)
    )


def value_of(judgment):
    reading = judgment.reading
    if reading.status != "assessed":
        return reading.status
    return next(v for v in (reading.score, reading.label, reading.passed) if v is not None)


def read(*paths, split_panels=False, **options):
    context = Context(Options(**options), split_panels=split_panels)
    found = formats.detect(find_sources([FIXTURES / path for path in paths]), context)
    judgments = list(formats.read(found, context))
    warnings = {notice.code: notice.message for notice in context.notices}
    return Read(judgments, {name for _, name in found}, warnings)


def context_of(*paths, **options):
    context = Context(Options(**options))
    list(formats.read(formats.detect(find_sources(paths), context), context))
    return context


def load(name):
    return json.loads((FIXTURES / name).read_text(encoding="utf-8"))


def save(path, value):
    text = value if isinstance(value, str) else json.dumps(value, indent=1)
    path.write_text(text, encoding="utf-8")
    return path


def save_lines(path, values):
    return save(path, "".join(json.dumps(value) + "\n" for value in values))


def packed(data, method):
    if method == ZSTANDARD:
        return zstandard.compress(data)
    return zlib.compress(data, wbits=-15)


def save_zip(path, members, method=ZSTANDARD):
    """Members are (name, bytes), or (name, bytes, stated size). zipfile cannot write Zstandard."""
    body = directory = b""
    for name, data, *stated in members:
        content, label = packed(data, method), name.encode()
        size = stated[0] if stated else len(data)
        fields = (63, 0, method, 0, 33, zlib.crc32(data), len(content), size, len(label), 0)
        common = struct.pack("<5H3L2H", *fields)
        directory += b"PK\1\2\x3f\0" + common + struct.pack("<3H2L", 0, 0, 0, 0, len(body)) + label
        body += b"PK\3\4" + common + label + content
    end = struct.pack("<4H2LH", 0, 0, len(members), len(members), len(directory), len(body), 0)
    path.write_bytes(body + directory + b"PK\5\6" + end)
    return path


def eval_members(log, header_name="header.json"):
    header = {key: value for key, value in log.items() if key != "samples"}
    samples = [(f"samples/{s['id']}_epoch_{s['epoch']}.json", s) for s in log["samples"]]
    return [(name, json.dumps(value).encode()) for name, value in [(header_name, header), *samples]]

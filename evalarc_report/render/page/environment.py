"""The Jinja environment, and the static files that are inlined."""

import base64
import hashlib
import pickle
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import islice

import jinja2
from markupsafe import Markup

from evalarc_report import formatting, resources
from evalarc_report.model import blocks, naming
from evalarc_report.model.base import encode
from evalarc_report.model.command import what_to_supply
from evalarc_report.model.grid import Series
from evalarc_report.model.report import GATE_TONES, GATE_WORDS, Report
from evalarc_report.version import __version__

_FIRST_STYLES = ("report.css", "rows.css", "opened-row.css", "sections.css")
_LAST_STYLES = ("narrow.css", "print.css")
_SITE_STYLES = "site.css"
SCRIPTS = (
    "address.js", "rows.js", "sha256.js", "search.js", "diff.js", "values.js", "csv.js",
    "queue.js", "dom.js", "store.js", "texts.js", "closed-row.js", "opened-row.js", "saving.js",
    "agents.js", "controls.js", "list.js", "ruling-*.js", "ruling.js", "main.js",
)  # fmt: skip

_MOST_TABLE_ROWS = 200
_LINK = re.compile(r' href="#(section=([\w-]+)[^"]*)"')


@cache
def stylesheet() -> str:
    """Return all the page's CSS. A section brings its own by putting a file in `static/`."""
    placed = (*_FIRST_STYLES, *_LAST_STYLES, _SITE_STYLES)
    files = resources.folder("static").glob("*.css")
    others = sorted(file.name for file in files if file.name not in placed)
    return _joined((*_FIRST_STYLES, *others, *_LAST_STYLES))


@cache
def first_script() -> str:
    """Return what must run before anything is drawn."""
    return _joined(("ruling_first.js",))


@cache
def script() -> str:
    """Return all the page's JavaScript, in one scope of its own."""
    return f'(() => {{\n"use strict";\n{_joined(SCRIPTS)}}})();'


def csp_hash(text: str) -> str:
    """Return the Content-Security-Policy source that allows exactly this inline text."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def rule_words(series: Series) -> str:
    """Describe a series' pass rule, and where it came from."""
    gate = series.pass_rule
    if gate.not_given:
        return "none was given, so nothing is called a pass or a reject"
    rules = {
        "option": "given as an option",
        "trace": "the trace input's rating",
        "passed": "each row's own pass flag",
        "threshold": "each row's threshold",
        "words": "labels that mean pass or reject",
        "zero_one": "scores of 0 and 1, with 1 taken as the pass",
    }
    source = " and ".join(rules[name] for name in gate.sources) or "none needed: nothing assessed"
    if gate.unmoved:
        source = "given with --judge-threshold, for the judge's scores and not the rulings"
    if gate.pass_labels:
        return f"{formatting.listed(gate.pass_labels)} passes ({source})"
    if gate.threshold is None:
        return source
    return f"{'at most' if gate.at_most else 'at least'} {gate.threshold} passes ({source})"


@cache
def environment() -> jinja2.Environment:
    """Set up Jinja: autoescaping, strict, and with its per-user cache of compiled templates."""
    env = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.folder("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_bytecode_cache(),
    )
    env.filters.update(
        n="{:,}".format,
        counted=formatting.counted,
        decimal=formatting.decimal,
        percent=formatting.percent,
        clipped=formatting.clipped,
        listed=formatting.listed,
        text=lambda text, length=200: formatting.clipped(formatting.printable(text), length),
        value=formatting.value_text,
        judge_words=naming.judge_words,
        rule_words=rule_words,
        what_to_supply=what_to_supply,
        spans=blocks.spans,
        column_of=blocks.column_of,
        address=naming.address,
        kind=lambda block: type(block).__name__,
        first_of=islice,
        links_into=_links_into,
        pretty=lambda value: formatting.clipped(encode(value, indent=True).decode(), 50_000),
        share=lambda part: f"{100 * part:.2f}%",
    )
    env.tests["markup"] = lambda value: isinstance(value, Markup)
    env.globals.update(
        own_template=_own_template,
        GATE_TONES=GATE_TONES,
        GATE_WORDS=GATE_WORDS,
        MOST_ROWS=_MOST_TABLE_ROWS,
    )
    return env


def _own_template(block: blocks.Template, report: Report) -> Markup:
    return Markup(environment().get_template(block.name).render(report=report, **block.values))


def _links_into(drawn: Iterable[str], section: str) -> list[Markup]:
    """Return the addresses, still escaped, by which this markup links to the section."""
    found = (link for html in drawn for link in _LINK.finditer(html))
    return list(dict.fromkeys(Markup(link[1]) for link in found if link[2] == section))


class _OptionalCache(jinja2.FileSystemBytecodeCache):
    """Compiling the templates takes longer than a small report, but a cache must never fail one."""

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            bucket.reset()

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _bytecode_cache() -> jinja2.BytecodeCache | None:
    try:
        return _OptionalCache(pattern=f"evalarc-report-{__version__}-{jinja2.__version__}-%s")
    except (OSError, RuntimeError):
        return None


def _joined(names: tuple[str, ...]) -> str:
    static = resources.folder("static")
    files = [file for name in names for file in sorted(static.glob(name))]
    return "".join(file.read_text("utf-8") for file in files)

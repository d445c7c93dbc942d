"""Imported text for the page: Markdown with raw HTML and images off, and http(s) links only."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Text: TypeAlias = str | tuple[str, str] | None
"""Plain text; or the source, which search reads, with its HTML."""

LONGEST_TEXT = 200_000
LONGEST_MARKDOWN = 20_000
MARKDOWN_BUDGET = 400_000
"""Markup characters rendered for one list, worst rows first. This is what bounds the time that
any input can take; text past it is shown as it was written."""
_MOST_MARKUP = 2_000
_NESTING = 12
_SIGNS = re.compile(r"[*_`\[\]\n#>|~\\<&!]")
_WORD = "Q"
"""A letter that is in no tag. Every ASCII letter of a text is part of a run of words."""
# From a letter to a letter or digit, so that a marker beside the run sees the same kind of
# neighbour. The punctuation that ends a sentence goes with it, where no marker follows.
_WORDS = re.compile(
    r"((?:[0-9]+ )?[A-Za-z](?:[^*_`~\\|>\x00-\x1f]*[A-Za-z0-9])?(?:[.,;:!?)'\"]+(?=[ \n]|$))?)"
)
_MARKUP = re.compile(
    r"[*`\\]|~~|(?<!\w)_|\]\(|\]:|<https?:|&#?\w+;|\|.*\n|^ {0,3}(?:[-+=>#]|\d{1,9}[.)] )",
    re.MULTILINE,
)


class Prose:
    """Prepares one list's texts, within the budget.

    Judges write in few shapes: a bold phrase here, a list there. So each run of ordinary words
    is swapped for one letter, markdown-it renders each distinct shape once, and the words go back
    in. A test holds that to what markdown-it gives for the whole text.
    """

    def __init__(self) -> None:
        self._budget = MARKDOWN_BUDGET
        self._rendered: dict[str, str | None] = {}

    def markdown(self, texts: Sequence[str | None]) -> list[Text]:
        """Return each text, with its HTML if it has markup. Most have none, and skip the parser."""
        return [text and (self._one(text) if _may_be_marked(text) else text) for text in texts]

    def _one(self, text: str) -> Text:
        if len(text) > LONGEST_MARKDOWN:
            return plain(text)
        if "]" in text or "<" in text or "&" in text or "```" in text or "~~~" in text:
            # In links, entities and a fence's language the words themselves matter.
            return self._whole(text)
        parts = _WORDS.split(text)
        html = self._html(_WORD.join(parts[::2]))
        if not html:
            return text
        pieces = html.split(_WORD)
        if len(pieces) != len(parts[::2]):
            return self._whole(text)
        parts[::2] = pieces
        if '"' in text:
            parts[1::2] = [words.replace('"', "&quot;") for words in parts[1::2]]
        return text, "".join(parts)

    def _whole(self, text: str) -> Text:
        html = self._html(text)
        return (text, html) if html else text

    def _html(self, text: str) -> str | None:
        if text not in self._rendered:
            if self._budget <= 0 or not _MARKUP.search(text):
                return None
            signs = len(_SIGNS.findall(text))
            if signs > _MOST_MARKUP:
                return None
            self._budget -= signs + 4 + len(text) // 200
            self._rendered[text] = _render(text)
        return self._rendered[text]


def plain(text: str | None, longest: int = LONGEST_TEXT) -> str | None:
    """Return the text, cut with a note if it is longer than a page can usefully show."""
    if text is None or len(text) <= longest:
        return text
    return f"{text[:longest]}\n[… {len(text) - longest:,} more characters are not shown here]"


def notes_html(notes: str) -> Markup:
    """Render the report's notes. A long file goes a paragraph at a time, within the budget."""
    parts = [notes] if len(notes) <= LONGEST_MARKDOWN else notes.split("\n\n")
    return Markup().join(
        Markup(text[1])
        if isinstance(text, tuple)
        else Markup('<p class="plain">{}</p>').format(text)
        for text in Prose().markdown(parts)
        if text
    )


def _may_be_marked(text: str) -> bool:
    # Several scans for one character each are far quicker than one regular expression.
    return (
        "*" in text or "`" in text or "\n" in text or "_" in text or "]" in text
        or "~" in text or "\\" in text or "<" in text or "&" in text
        or text[0] in "#>-+0123456789 " or len(text) > LONGEST_TEXT
    )  # fmt: skip


def _render(text: str) -> str | None:
    """Render Markdown; None if it is nested too deep, or if references blow the text up."""
    parser = _parser()
    tokens = parser.parse(text)
    if any(token.level >= _NESTING - 1 for token in tokens):
        return None
    html: str = parser.renderer.render(tokens, parser.options, {})
    return html if len(html) < 12 * len(text) + 2000 else None


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"html": False, "breaks": True, "maxNesting": _NESTING})
    parser.disable("image")
    parser.validateLink = lambda url: url.lower().startswith(("http://", "https://"))  # type: ignore[method-assign]
    # A heading in an explanation is not a heading of the page, and alignment is inline style.
    for rule, html in {
        "heading_open": '<p class="heading">',
        "heading_close": "</p>",
        "th_open": "<th>",
        "td_open": "<td>",
    }.items():
        parser.add_render_rule(rule, lambda *_, html=html: html)
    parser.add_render_rule("link_open", _link_open)
    return parser


def _link_open(renderer: Any, tokens: Sequence[Any], index: int, *_: object) -> str:
    return f'<a href="{escape(tokens[index].attrGet("href"))}" rel="noopener noreferrer nofollow">'

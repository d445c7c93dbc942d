"""Rendering a text by its shape gives what markdown-it gives for the text itself."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from evalarc_report.render.page import text

PIECES = [
    *"*_`~\\|#>-+=.,:'\"()!$%/ \n\tQaé1", "**", "__", "~~", "\n\n", "\n- ", "\n1. ", "    ",
    "two words", "snake_case", "it's 5%", "a - b", "x1.",
    "12 items", "|a|b|\n|-|:-:|\n", "\n---\n", "```",
    'say "no" # é\u00a0x', "end.\"", "[a](http://e.org)", "&amp;", "<b>",
]  # fmt: skip
# Paragraphs, line breaks, indented code and an empty list item read as well in plain text.
MARKED_UP = re.compile(r"<(strong|em|s|a|table|blockquote|hr)\b|<p class|(?<!<pre>)<code|<li>[^<]")


@settings(max_examples=2000, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join))
def test_a_shape_renders_as_the_whole_text_does(source):
    (shown,) = text.Prose().markdown([source])
    html = text._parser().render(source)
    if isinstance(shown, tuple):
        assert shown == (source, html)
    else:
        assert shown == source
        assert not MARKED_UP.search(html), "Markdown was left as it was written"


def test_texts_of_one_shape_keep_their_own_words():
    shown = text.Prose().markdown(["The fee is **not stated**.", "It was **polite, brief**."])
    assert [html for _, html in shown] == [
        "<p>The fee is <strong>not stated</strong>.</p>\n",
        "<p>It was <strong>polite, brief</strong>.</p>\n",
    ]

"""One vocabulary says which labels, statuses and replies report a failure of the judge."""

import pytest

from evalarc_report.model.failure_words import is_failure_status, names_an_error, says_failure


@pytest.mark.parametrize(
    ("text", "plain", "error", "status"),
    [
        ("Error: 429 Too Many Requests", True, True, True),
        ("[judge error] the reply was cut off", True, True, True),
        ("Traceback (most recent call last):\n  ...", True, True, True),
        ("parse_failed", True, True, True),
        ("timed out", False, True, True),
        ("tool_error", False, True, True),
        ("KeyError", False, True, True),
        ("503", False, False, True),
        ("invalid_format", False, False, True),
        ("failed", False, False, False),
        ("no error", False, False, False),
        ("terror", False, False, False),
        ("The reply has an error: the date is wrong.", False, False, False),
    ],
)
def test_how_surely_a_text_reports_a_failure(text, plain, error, status):
    assert (says_failure(text), names_an_error(text), is_failure_status(text)) == (
        plain,
        error,
        status,
    )

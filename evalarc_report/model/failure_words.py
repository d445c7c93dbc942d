"""The words with which a label, a status or a reply says that the judge failed.

They run from the surest to the least sure. Only `says_failure` can be believed wherever it
stands: each of the others is also a real label on some scale, so its caller looks at the rest.
"""

import re

# These stay text, so that `re` compiles only those that a run needs. All of them take 2 ms.
_CALL = (
    r"judge|judging|grader|grading|eval|evaluation|evaluator|scorer|scoring|llm|model|api|parse"
    r"|parser|parsing|json|http|network|server|request|connection|timeout|rate[ _-]?limit"
)
_FAILURE = (
    r"__(invalid|error|failed|failure|unparsed|missing|none)\w*__"
    rf"|[<\[$](({_CALL})[ _-])?(error|exception|invalid)[>\]$:].*"
    r"|(error|exception)( code)?(\s*:|\s+-\s|\s+[45][0-9][0-9]\b).*|traceback \(.*"
    r"|(?-i:[\w.]+(Error|Exception))[:(].*"
    rf"|({_CALL})[ _-]?(error|exception|fail|failed|failure|timed?[ _-]?out)(\.|\s*[:(].*)?"
    r"|(failed[ _-]to|could[ _-]not|couldn't)[ _-](parse|evaluate|grade|judge|score)\b.*"
    r"|(unparse?able|unparsed|not[ _-]parse?able|unable[ _-]to[ _-]parse)\b.*"
    r"|invalid[ _-]json|rate[ _-]?limit(ed|[ _-]exceeded)?"
)
_ERROR_WORD = r"err|error|errored|exception|timed?[ _-]?out"
_NAMED_ERROR = rf"(?!no[ _-])(\w+[ _-])?({_ERROR_WORD})([\W_].*)?|(?-i:[\w.]+(Error|Exception))"
_FAILED_STATUS = (
    r"[45][0-9][0-9]|call[ _-]fail(ed|ure)?|failed[ _-]to[ _-].+"
    r"|invalid[ _-](reply|response|output|format)"
)
FAILED = frozenset({"fail", "failed", "failure"})
# In a column that is just called `status`, these may as well describe the case.
_JUDGE_STATUS = r"(invalid|[\w\s-]*fail)[\w\s-]*|cancell?ed|aborted|crashed|refused"
_NO_ANSWER = (
    r"unknown|unk|unsure|undetermined|undecided|undefined|indeterminate|inconclusive|abstain(ed)?"
    r"|\?+|(no|invalid|empty)[ _-]?(verdict|score|judge?ment|response)"
    r"|(cannot|can't|unable[ _-]to)[ _-](determine|judge|tell)"
)
_ANY_CASE_AND_LINES = re.IGNORECASE | re.DOTALL
_PLACEHOLDERS = frozenset({"none", "na", "-", "missing", "skip", "skipped"})


def says_failure(text: str) -> bool:
    """Whether a label or a whole reply plainly reports a failure, as `Error: 429` does."""
    return _is_all(_FAILURE, text)


def is_error_word(text: str) -> bool:
    """Whether the text is just a word such as `error` or `timeout`."""
    return _is_all(_ERROR_WORD, text)


def names_an_error(text: str) -> bool:
    """Whether the text names an error of any kind, as `tool_error` and `KeyError` do."""
    return says_failure(text) or _is_all(_NAMED_ERROR, text)


def is_failure_status(text: str) -> bool:
    """Whether a cell in a column of statuses reports a failed call, as `timeout` and `429` do.

    A plain `failed` does not, since it may be the verdict.
    """
    return names_an_error(text) or _is_all(_FAILED_STATUS, text)


def call_failed(text: str) -> bool:
    """Whether a status that is known to be about the call, and no verdict, says that it failed."""
    return is_failure_status(text) or text.casefold() in FAILED


def judge_failed(text: str) -> bool:
    """Whether a status that is known to be the judge's own says that it failed."""
    return call_failed(text) or _is_all(_JUDGE_STATUS, text.strip())


def says_no_answer(text: str) -> bool:
    """Whether a label says that the judge could not decide, as `unknown` does."""
    return _is_all(_NO_ANSWER, text)


def is_placeholder(text: str) -> bool:
    """Whether a label is a word that often fills an empty cell, such as `none` or `-`."""
    return text.casefold() in _PLACEHOLDERS


def _is_all(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text, _ANY_CASE_AND_LINES) is not None

"""Transcripts beside the plain form that the first release gave them.

That release's reports and unfinished `judge` folders rest on the plain form.
"""

import json

from evalarc_report.model.judgment import Judgment, Subject


def released_digest(subject: Subject, plain_output: str | None) -> str | None:
    """Return the digest of the plain output, if the subject has a transcript in its place."""
    if subject.output == plain_output:
        return None
    return Subject(output=plain_output).digest()


def released_subject(judgment: Judgment, format_name: str) -> Subject | None:
    """Return the judgment's subject, with its input and output as the first release read them."""
    subject = judgment.subject
    if subject is None or format_name not in ("inspect", "deepeval"):
        return subject
    if format_name == "inspect" and (asked := _turns(subject.input)):
        subject = subject._replace(input=_joined(asked))
    if judgment.released_digest and (said := _turns(subject.output)):
        for output in (said[-1][1], _joined(said), ""):
            if Subject(output=output).digest() == judgment.released_digest:
                return subject._replace(output=output)
    return subject


def _turns(text: str | None) -> list[tuple[str, str]]:
    try:
        return [(turn["role"], turn["content"]) for turn in json.loads(text or "")]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []


def _joined(turns: list[tuple[str, str]]) -> str:
    return "\n".join(f"{role}: {content}" for role, content in turns)

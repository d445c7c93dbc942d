"""Notice that a server cut a long prompt short without saying so, as Ollama does.

It keeps the first few tokens and the tail, so the rubric is lost. The only sign is in the count
of the prompt's tokens, which stops at the context length or, in newer versions, at half of it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from evalarc_report.model.base import Number
from evalarc_report.runner.reply import Reply

SMALLEST_CONTEXT = 512
_REMEDY = "For Ollama, start the server with a larger OLLAMA_CONTEXT_LENGTH; or shorten the prompt."
# Kana and Han are written without spaces, and take well over this many tokens a character.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_TOKENS_PER_UNSPACED = 0.4
_LENGTHS_AT_A_CEILING = 3
_SPREAD_AT_A_CEILING = 1.05


def is_too_few(tokens: Number | None, prompt: str) -> bool:
    """Whether the whole prompt cannot have had so few tokens: a word takes at least one."""
    if tokens is None or tokens < SMALLEST_CONTEXT:
        return False
    return tokens < max(len(prompt.split()), _TOKENS_PER_UNSPACED * len(_UNSPACED.findall(prompt)))


def limits_among(calls: Iterable[tuple[Number, str]]) -> set[Number]:
    """Return the counts of tokens at which one seat's prompts were cut, given each call's.

    One is too few for some prompt, or is the highest and is shared by prompts of unlike lengths.
    """
    limits = set()
    lengths: dict[Number, set[int]] = defaultdict(set)
    for tokens, prompt in calls:
        lengths[tokens].add(len(prompt.encode(errors="replace")))
        if is_too_few(tokens, prompt):
            limits.add(tokens)
    highest = max(lengths, default=0)
    if highest >= SMALLEST_CONTEXT and len(sizes := lengths[highest]) >= _LENGTHS_AT_A_CEILING:
        # A stand-in server may report one count for every prompt, however short.
        could_fill_it = min(sizes) >= 2 * highest
        if could_fill_it and max(sizes) >= _SPREAD_AT_A_CEILING * min(sizes):
            limits.add(highest)
    return limits


def as_error(reply: Reply) -> Reply:
    """Replace the verdict on a cut prompt with an error. Its tokens were still paid for."""
    return Reply(
        error=(
            f"the server read only {reply.input_tokens:,} tokens of the prompt, so the judge did "
            "not see all of it (for Ollama, raise OLLAMA_CONTEXT_LENGTH)"
        ),
        remedy=_REMEDY,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        latency_ms=reply.latency_ms,
    )

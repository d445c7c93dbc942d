"""Seeded prose in the manner of an LLM judge.

Sentences are filled from word lists, with figures and coined names, so that texts hardly ever
repeat and a page cannot look small just because they compress too well.
"""

from random import Random

EXPLANATION_LENGTH = 300
MARKDOWN_SHARE = 0.1
# Occurs in about one explanation in 500, and in no id, so a search for it has to read the texts.
RARE_WORD = "chargeback"
RARE_SHARE = 0.002


def _words(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


_SYLLABLES = _words(
    "al an ar bel bor cal cor dan del dor el en far fen gal gor hal hin il is jor kal kin lan lor "
    "mar mel mon nor nov ol or pel pra quin ral ren sal sol tan tel tor ul um val ven wex yor zan"
)
_SLOTS = {
    "who": _words(
        "the_response the_answer the_assistant the_agent the_reply the_model the_summary "
        "the_final_message the_second_paragraph the_opening the_draft this_output its_conclusion"
    ),
    "does": _words(
        "addresses omits restates contradicts confirms cites misreads explains overlooks quotes "
        "clarifies assumes invents verifies summarizes overstates mentions ignores describes lists "
        "questions repeats identifies confuses acknowledges simplifies calculates compares skips "
        "recommends rejects highlights paraphrases understates anticipates corrects defines buries"
    ),
    "how": _words(
        "correctly briefly partly clearly never only wrongly accurately vaguely directly also "
        "politely implicitly repeatedly barely carefully eventually loosely explicitly largely"
    ),
    "kind": _words(
        "original requested relevant missing outdated stated expected retrieved optional earlier "
        "regional annual pending estimated required duplicate partial standard revised internal "
        "temporary minimum disputed secondary attached current unusual remaining default implied "
        "numeric legal technical monthly shared published manual cached overdue preferred initial"
    ),
    "thing": _words(
        "refund deadline invoice policy source citation figure constraint instruction warranty "
        "address total dosage schema query function timeline exception argument discount balance "
        "itinerary contract clause threshold formula unit dataset endpoint password receipt date "
        "shipment estimate diagnosis table footnote assumption definition example requirement fee "
        "edge_case tool_call error_message search_result stack_trace time_zone currency booking "
        "permission version migration percentage caveat limit subscription transcript quotation "
        "procedure symptom ingredient measurement regulation forecast signature attachment quota"
    ),
    "quality": _words(
        "accurate incomplete misleading concise verbose unsupported consistent ambiguous helpful "
        "plausible incorrect well_grounded off_topic actionable redundant thorough confusing "
        "appropriate speculative precise generic hard_to_verify acceptable risky coherent dated"
    ),
    "aspect": _words(
        "accuracy relevance completeness faithfulness clarity safety tone coherence grounding "
        "concision formatting reasoning coverage instruction_following specificity"
    ),
    "link": _words(
        "however overall in_addition that_said by_contrast more_importantly as_a_result "
        "on_balance even_so for_example in_particular finally still to_its_credit"
    ),
}
_SENTENCES = (
    "{who} {how} {does} the {kind} {thing} for {name}.",
    "{link}, {who} {does} the {thing} and {how} {does} the {kind} {thing}.",
    "the user's question about the {name} {thing} gets a reply that is {quality} but {quality}.",
    "{who} gives {number} as the {kind} {thing}, while the reference says {number}.",
    'it {how} {does} "{kind} {thing}" (see {name}, section {digit}), which is {quality}.',
    "in terms of {aspect}, the {thing} is {quality}; the {kind} {thing} is {quality}.",
    "nothing in the context ties {name} to a {thing} of ${number}.",
    "{link}, step {digit} {does} the {thing} before it {does} the {kind} {thing}.",
    "a stronger answer would check {thing} {number} against the {kind} {thing}.",
    "I weighed {aspect} above {aspect} because {who} {how} {does} the {thing}.",
    "the {kind} {thing} isn't {quality}, although {who} {does} {name}'s {thing}.",
    "{digit} of the claims about the {thing} are {quality} — notably the {kind} {thing}.",
    "{link}, its {aspect} is {quality}.",
    "the {thing} from {name} looks {quality}.",
)


class Writer:
    """Writes texts from one stream of random numbers."""

    def __init__(self, random: Random) -> None:
        self._random = random

    def __getitem__(self, slot: str) -> str:
        """A fresh filling for a slot of a sentence; `str.format_map` calls this."""
        random = self._random
        if slot in _SLOTS:
            return random.choice(_SLOTS[slot])
        if slot == "name":
            return "".join(random.choices(_SYLLABLES, k=3)).capitalize()
        return str(random.randrange(2, 10 if slot == "digit" else 10_000))

    def prose(self, length: float) -> str:
        """Plain sentences, `length` characters long on average."""
        return " ".join(self._sentences(length))

    def explanation(self, length: float = EXPLANATION_LENGTH) -> str:
        """Prose of varying length, about one time in ten with Markdown."""
        random = self._random
        sentences = self._sentences(length * random.uniform(0.6, 1.4))
        if random.random() < RARE_SHARE:
            sentences[-1] = f"It never warns that the {self['thing']} may lead to a {RARE_WORD}."
        if random.random() >= MARKDOWN_SHARE:
            return " ".join(sentences)
        first, rest = sentences[0], sentences[1:]
        return random.choice(
            (
                f"**{first}** {' '.join(rest)}",
                "\n- ".join([f"{first}\n", *rest]),
                f"{first} See `{self['name'].lower()}_id`. {' '.join(rest)}",
                "\n".join(f"{n}. {sentence}" for n, sentence in enumerate(sentences, 1)),
            )
        )

    def _sentences(self, length: float) -> list[str]:
        sentences: list[str] = []
        # Stopping half a sentence early centres the result on `length`.
        while length > 38 or not sentences:
            sentence = self._random.choice(_SENTENCES).format_map(self)
            sentences.append(sentence[0].upper() + sentence[1:])
            length -= len(sentence) + 1
        return sentences

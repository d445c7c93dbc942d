"""Which of the ids read were made from imported text, so that `--omit-text` can hide them."""

from evalarc_report.model.ids import hidden_id, is_hidden
from evalarc_report.model.judgment import Batch, comparable

_TEXT = "\0"
_LONGEST = 100


class TextIds:
    """Readers make the same ids with and without `--omit-text`; they are hidden afterwards."""

    def __init__(self) -> None:
        self._shapes: dict[str, str] = {}
        """Each id that holds text, with `_TEXT` in the place of that text."""

    def __contains__(self, name: str) -> bool:
        return self._shape(name) is not None

    def of(self, text: str) -> str:
        """Make an id for something that the tool identifies only by its text, such as a question.

        It is the text itself, on one line; a long one is cut and ends in a digest of the whole.
        """
        name = " ".join(text.split())
        if len(name) > _LONGEST or name != comparable(text):
            digest = hidden_id(text.replace("\r", "").strip())
            name = f"{name[: _LONGEST - 10]}… {digest[-8:]}"
        self.add(name)
        return name

    def add(self, name: str) -> None:
        """Take note that the whole of this id is text."""
        self._shapes[name] = _TEXT

    def joined(self, *parts: str) -> str:
        """Join the parts as one id, which holds text if any of them does."""
        name = "".join(parts)
        shape = "".join(self._shapes.get(part, part) for part in parts)
        if shape != name:
            self._shapes[name] = shape
        return name

    def hidden(self, name: str) -> str:
        """Return the id with a digest in the place of its text, if it holds any."""
        shape = self._shape(name)
        return name if shape is None else shape.replace(_TEXT, hidden_id(name.strip()))

    def plain(self, names: set[str]) -> set[str]:
        """Return the names as the inputs spell them, where they are hidden."""
        if not any(map(is_hidden, names)):
            return names
        spelled = {self.hidden(name): name for name in self._shapes}
        return {spelled.get(name, name) for name in names}

    def hide(self, batch: Batch) -> Batch:
        """Return the judgments with their case ids, evaluators and agents hidden."""
        changed = dict(batch)
        for field in batch.keys() & {"case_id", "evaluator", "agent"}:
            shown = {name: name and self.hidden(name) for name in set(batch[field])}
            changed[field] = [shown[name] for name in batch[field]]
        return changed

    def _shape(self, name: str) -> str | None:
        """Find the id's shape, less endings such as ` #2`, which hold no text."""
        stem = name
        while stem not in self._shapes:
            stem, mark, _ = stem.rpartition(" #")
            if not mark:
                return None
        return self._shapes[stem]

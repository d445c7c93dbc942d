import pytest

from evalarc_report.readers import spool


@pytest.mark.parametrize("room", [0, 1, 12, 10**6])
def test_texts_come_back_whether_held_or_spooled(monkeypatch, room):
    monkeypatch.setattr(spool, "_CHARACTERS_IN_MEMORY", room)
    monkeypatch.setattr(spool, "_READS_BETWEEN_RELEASES", 3)
    texts, kept = spool.Spool(), {0: None}
    for batch in ([None], ["first", None, "naïve 订单"], [], ["", "later 🙂"], ["last"]):
        kept.update(zip(texts.extend(batch), (text or None for text in batch), strict=True))
        assert texts.get(list(kept)) == list(kept.values())

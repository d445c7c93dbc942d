import json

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
        assert list(map(json.loads, texts.as_json(list(kept)))) == list(kept.values())


@pytest.mark.parametrize("room", [0, 10**6])
def test_a_blank_spool_writes_no_text_as_json(monkeypatch, room):
    monkeypatch.setattr(spool, "_CHARACTERS_IN_MEMORY", room)
    texts = spool.Spool(blank=True)
    numbers = texts.extend(['a "secret"\n', "another"])
    assert list(texts.as_json(numbers)) == [b"null", b"null"]
    assert texts.private(numbers) == ['a "secret"\n', "another"]

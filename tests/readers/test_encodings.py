"""Bytes to text: what is read unasked, what is refused, and `--encoding`."""

# ruff: noqa: RUF001 - the samples are Cyrillic

import hashlib

import pytest

import evalarc_report as api
import evalarc_report as er
from evalarc_report.errors import InputError
from evalarc_report.readers import jsondata
from evalarc_report.readers.source import Source

FOREIGN = {"cp1251": "возврат", "shift_jis": "返品の手続き", "gbk": "退货的流程"}


def table(word):
    rows = (f"{word}-{n},{run},{n % 2},{word} {word}\n" for n in range(4) for run in (1, 2))
    return "case_id,run_id,score,explanation\n" + "".join(rows)


@pytest.mark.parametrize("encoding", FOREIGN)
def test_another_encoding_is_refused_until_it_is_named(desk, encoding):
    word = FOREIGN[encoding]
    name = desk.save("t.csv", table(word).encode(encoding))
    assert "--encoding" in desk.refused(name)
    assert "encoding_assumed" not in desk.built(name, "--encoding", encoding).warnings
    assert desk.targets[0]["case_id"] == f"{word}-0"
    assert api.verify(desk.report).verified


@pytest.mark.parametrize("saved_as", ["cp1251", "utf-8", "utf-8-sig", "utf-16"])
def test_rulings_match_whether_or_not_they_share_the_encoding(desk, saved_as):
    judgments = desk.save("t.csv", table("возврат").encode("cp1251"))
    rulings = desk.save("r.csv", "case_id,label\nвозврат-1,pass\n".encode(saved_as))
    printed = desk.built(judgments, "--labels", rulings, "--encoding", "windows-1251").json
    assert printed["calibration"]["judges"]["judge"]["tp"] == 1


def test_headers_in_another_encoding_can_be_named(desk):
    name = desk.save("t.csv", "номер;оценка\nпервый;1\nпервый;0\n".encode("cp1251"))
    columns = ("--column", "case_id=номер", "--column", "score=оценка")
    assert "--encoding" in desk.refused(name, *columns)
    assert desk.votes(name, *columns, "--encoding", "cp1251") == {"первый": "PR"}


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_encoding_that_does_not_exist(desk, name):
    assert f"no encoding '{name}'" in desk.refused(desk.table({"a": [1, 0]}), "--encoding", name)


def test_an_accent_far_into_a_windows_file_is_read():
    text = "id,score,reason\n" + "a,1,The reply is fine.\n" * 20_000 + "b,1,Un café très bon\n"
    with Source(text.encode("cp1252"), "t.csv").open_text() as stream:
        assert stream.read() == text


def test_a_large_file_is_hashed_while_it_is_read():
    data = b"id,score\n" + b"a,1\n" * 5_000_000
    source = Source(data, "t.csv")
    source.read_with(api.Options())
    assert source.sha256 == hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"x": [{"a": 1,\n"a": {"b": 2}}]}', "at x[0].a: the key 'a' is repeated"),
        ('{"x": [1, NaN]}', "at x[1]: found NaN"),
        ('{"x": -Infinity}', "at x: found -Infinity"),
        ('{"é": 1,\n"é2": 2,}', "not valid JSON at line 2, column 9"),
        ('{"a": "\\ud83d', "cut short"),
        ('{"a": ' + "1" * 5000 + "}", "too many digits"),
    ],
)
def test_a_fault_in_json_is_named_with_its_place(text, message):
    with pytest.raises(InputError) as caught:
        jsondata.load_exact(Source(text.encode(), "t.json"))
    assert message in str(caught.value)


def test_only_a_lone_surrogate_is_spelled_out():
    source = Source(rb'["\uD83D", "\\ud83d", "\ud83d\ude00"]', "t.json")
    assert jsondata.load(source) == ["\\ud83d", "\\ud83d", "\U0001f600"]


@pytest.mark.parametrize("text", ["não, ação, coração", "Hyvä vastaus, mutta pääväittämä on väärä"])
def test_windows_1252_that_is_dense_with_accents_needs_no_flag(tmp_path, text):
    rows = "".join(f'c{n},1,true,"{text}"\n' for n in range(40))
    (tmp_path / "j.csv").write_bytes(f"case_id,run,passed,explanation\n{rows}".encode("cp1252"))
    assert er.audit(tmp_path / "j.csv").rows()[0]["explanations"] == [text]


def test_a_short_file_in_gbk_is_not_taken_for_utf16(tmp_path):
    path = tmp_path / "j.csv"
    path.write_bytes("id,passed\n测试,true\n问题一,false\n问题二,true\n问题三,true\n".encode("gbk"))
    with pytest.raises(er.InputError, match="encoding=NAME"):
        er.audit(path)

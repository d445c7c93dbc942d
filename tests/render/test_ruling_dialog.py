"""What the ruling dialog is given."""

import base64
import gzip
import json

import pytest
from selectolax.lexbor import LexborHTMLParser

import evalarc_report as er


@pytest.mark.parametrize(
    ("judged", "ruled_on", "kept"),
    [
        ("one two", "one  two", 1),
        ("=1+1", "'=1+1", 1),
        ("one\r\ntwo", "one_x000D_\ntwo", 1),
        ("caf\u00e9", "cafe\u0301", 1),
        ("one two", "one three", 0),
    ],
)
def test_the_dialog_keeps_the_rulings_that_the_report_counts(tmp_path, judged, ruled_on, kept):
    rows = [{"case_id": case, "passed": True, "output": judged} for case in "ab"]
    labels = [
        {"case_id": "a", "label": "pass", "output": judged},
        {"case_id": "b", "label": "pass", "output": ruled_on},
    ]
    report = er.audit(rows, labels=labels)
    page = LexborHTMLParser(er.write_report(report, tmp_path / "report").read_text("utf-8"))
    packed = base64.b64decode(page.css_first('[data-ruling="data"]').text())
    earlier = json.loads(gzip.decompress(packed))["earlier"]
    assert len(earlier) == report.calibration.judges["judge"].n == 1 + kept

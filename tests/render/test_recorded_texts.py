"""A trace input's rows show what its spans hold."""

import json

from support import CONTROLS, cli


def test_a_trace_shows_its_prompt_and_completion_unless_text_is_omitted(tmp_path):
    for source in CONTROLS:
        document = json.loads(source.read_bytes())
        for case in document["cases"]:
            for span in case["spans"]:
                span["attributes"] = {"input.value": "Which gate?", "output.value": "Gate nine."}
        (tmp_path / source.name).write_text(json.dumps(document))
    inputs = sorted(tmp_path.glob("*.json"))
    for name, options in (("full", ()), ("bare", ("--omit-text",))):
        assert cli("trace-stability", *inputs, *options, "-o", tmp_path / name).code == 0
    full, bare = ((tmp_path / name / "index.html").read_text("utf-8") for name in ("full", "bare"))
    for text in ("Which gate?", "Gate nine."):
        assert text in full
        assert text not in bare

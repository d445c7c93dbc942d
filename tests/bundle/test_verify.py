"""`verify`: what it accepts, each kind of edit that it names, and folders it cannot trust."""

import base64
import gzip
import hashlib
import json
import re
import shutil
from dataclasses import replace

import pytest
from samples import CONTROLS_SHA256, REMOVED, put
from support import CONTROLS, ROOT, cli

import evalarc_report as api
from evalarc_report.api import output, verification
from evalarc_report.version import RESULTS_VERSION

PACKED = re.compile(r'(<script type="application/gzip" [^<>]*>)([^<]*)')
FLIPS_SHOWN = 'data-fact="summary.gate_disagreements">'
FLIP = "cases[2].targets[0]"


class Saved:
    """A report folder, and the edits that someone might make to it."""

    def __init__(self, folder):
        self.folder = folder
        self.page = folder / "index.html"

    def replace(self, name, old, new):
        data = (self.folder / name).read_bytes()
        assert old.encode() in data
        (self.folder / name).write_bytes(data.replace(old.encode(), new.encode()))

    def put(self, name, path, value):
        data = json.loads((self.folder / name).read_bytes())
        (self.folder / name).write_text(json.dumps(put(data, path, value)))

    def repack(self, change):
        """Pass each compressed part of the page through `change`, and compress it differently."""

        def again(match):
            data = change(match[1], gzip.decompress(base64.b64decode(match[2])))
            return match[1] + base64.b64encode(gzip.compress(data, 0)).decode()

        self.page.write_bytes(PACKED.sub(again, self.page.read_bytes().decode()).encode())

    def rehash(self):
        """Make the page's seal and the manifest's digests fit the edited files."""
        body = self.page.read_bytes().rpartition(b"<!-- sha256 ")[0]
        self.page.write_bytes(body + f"<!-- sha256 {sha256(body)} -->\n".encode())
        manifest = json.loads((self.folder / "manifest.json").read_bytes())
        names = (p.relative_to(self.folder).as_posix() for p in self.folder.rglob("*.*"))
        names = [name for name in names if name != "manifest.json"]
        manifest["files"] = {name: sha256((self.folder / name).read_bytes()) for name in names}
        (self.folder / "manifest.json").write_text(json.dumps(manifest))

    def verified(self, name=""):
        result = cli("verify", self.folder / name)
        assert (result.code, result.json["verified"]) == (0, True), result.stderr
        return result.json

    def differences(self, name=""):
        result = cli("verify", self.folder / name)
        assert result.code == 2
        assert not result.stdout or result.json["verified"] is False
        return result.stderr


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def saved(desk):
    desk.built(*CONTROLS)
    return Saved(desk.report)


@pytest.fixture
def omitted(desk):
    desk.built(*CONTROLS, "--omit-text")
    return Saved(desk.report)


@pytest.fixture
def earlier(desk, monkeypatch):
    """A report that another release rendered."""
    with monkeypatch.context() as patch:
        patch.setattr(output, "renderer", lambda: "0" * 64)
        desk.built(*CONTROLS)
    return Saved(desk.report)


@pytest.mark.parametrize("name", ["", "index.html"])
def test_an_unedited_report_verifies_and_says_what_that_cannot_prove(saved, name):
    result = saved.verified(name)
    assert (result["recomputed"], result["page_rendered_again"]) == (True, True)
    assert result["fixed_record_sha256"] == CONTROLS_SHA256
    assert result["summary"]["gate_disagreements"] == 1
    assert "cannot prove who produced the inputs" in result["scope"]
    assert cli("trace-stability-verify", saved.folder / name).json == result


@pytest.mark.parametrize("name", ["support", "panel"])
def test_a_page_of_several_sections_proves_itself_anywhere(tmp_path, name):
    assert cli("demo", name, "-o", tmp_path / "demo").code == 0
    assert api.verify(tmp_path / "demo").verified
    attachment = (tmp_path / "demo" / "index.html").rename(tmp_path / "attachment.html")
    shutil.rmtree(tmp_path / "demo")
    assert api.verify(attachment).verified


def test_options_notes_a_baseline_and_skipped_files_are_recomputed_too(desk):
    desk.save("runs/a.csv.gz", gzip.compress(b"name;points\nx;0,5\nx;2\n"))
    desk.save("runs/README.md", "How these were made.")
    options = ["--column", "case_id=name", "--column", "score=points", "--pass-at-most", "1"]
    desk.built("runs", *options)
    notes = desk.save("notes.md", "Some *notes*")
    desk.built("runs", *options, "--notes", notes, "--baseline", "report", "--external-css")
    shutil.rmtree(desk.folder / "runs")
    moved = Saved(desk.report.rename(desk.folder / "moved"))
    assert moved.verified()["summary"]["gate_disagreements"] == 1


def test_clutter_and_a_persons_own_files_are_ignored(saved):
    for name in (".DS_Store", "inputs/.DS_Store", "inputs/._0001.json", "Thumbs.db", "rulings.csv"):
        (saved.folder / name).write_text("x")
    assert saved.verified()["differences"] == []


EDITS = {
    "input": ("inputs/0002.json", "Scripted control value.", "Fine.", "inputs/0002.json"),
    "input spacing": ("inputs/0002.json", '"run_id"', ' "run_id"', "inputs/0002.json"),
    "broken input": ("inputs/0002.json", '"cases"', '"cases', "inputs/0002.json"),
    "total": ("stability.json", '"repetitions": 3', '"repetitions": 4', "summary.repetitions is 4"),
    "explanation": ("stability.json", "Scripted control value.", "Fine.", "stability.json"),
    "broken json": ("stability.json", '"cases"', '"cases', "stability.json"),
    "summary": ("summary.md", "1 of 5", "0 of 5", "summary.md"),
    "figure shown": ("index.html", FLIPS_SHOWN + "1", FLIPS_SHOWN + "0", "index.html"),
    "markup": ("index.html", "</body>", "<p>All is well.</p></body>", "index.html"),
    "page data": ("index.html", '"recipe"', '"receipt"', "index.html"),
    "option": (
        "manifest.json",
        '"options": {',
        '"options": {"max_missing": 0.9',
        "different options",
    ),
}


@pytest.mark.parametrize("rehashed", [False, True])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_named_even_with_its_digests_renewed(saved, edit, rehashed):
    name, old, new, named = EDITS[edit]
    saved.replace(name, old, new)
    if rehashed:
        saved.rehash()
    assert named in saved.differences()


def test_a_changed_fact_is_named_by_its_path_with_both_values(saved):
    saved.put("stability.json", f"{FLIP}.state", "same_gate")
    saved.rehash()
    assert f'{FLIP}.state is "same_gate", and the inputs give "disagreement"' in saved.differences()


def test_an_input_edited_along_with_every_digest_gives_other_figures(desk):
    desk.built(desk.table({"a": [1, 0], "b": [0, 0]}), "--no-embed-inputs")
    saved, path = Saved(desk.report), desk.report / "inputs" / "0001.csv"
    before = sha256(path.read_bytes())
    saved.replace("inputs/0001.csv", "a,2,0", "a,2,1")
    for name in ("manifest.json", "index.html", "stability.json"):
        saved.replace(name, before, sha256(path.read_bytes()))
    saved.rehash()
    assert "summary.gate_disagreements is 1, and the inputs give 0" in saved.differences()


@pytest.mark.parametrize(
    "name", ["index.html", "stability.json", "summary.md", "inputs/0003.json", "manifest.json"]
)
def test_a_missing_file_is_named(saved, name):
    (saved.folder / name).unlink()
    assert f"{name} is missing" in saved.differences()


@pytest.mark.parametrize("rehashed", [False, True])
@pytest.mark.parametrize("name", ["inputs/0004.json", "calibration.json"])
def test_an_extra_input_or_section_is_named(saved, name, rehashed):
    (saved.folder / name).write_text("{}")
    if rehashed:
        saved.rehash()
    assert f"{name} is an extra" in saved.differences()


@pytest.mark.parametrize("rehashed", [False, True])
@pytest.mark.parametrize("edit", ["figure shown", "markup"])
def test_an_edit_to_a_page_alone_is_found(saved, edit, rehashed):
    saved.replace(*EDITS[edit][:3])
    if rehashed:
        saved.rehash()
    assert "index.html" in saved.differences("index.html")


@pytest.mark.parametrize("part", ["data-input", 'id="index"'])
def test_an_edit_inside_a_compressed_part_is_found(saved, part):
    saved.repack(
        lambda tag, data: data.replace(b"gate-flip", b"gate-flop") if part in tag else data
    )
    saved.rehash()
    assert "differs:" in saved.differences("index.html")
    assert "index.html is not the page" in saved.differences()


def test_another_compressor_changes_no_fact(saved):
    saved.repack(lambda _, data: data)
    saved.rehash()
    assert saved.verified()["page_rendered_again"]
    assert saved.verified("index.html")["page_rendered_again"]


def test_a_page_without_its_inputs_says_how_to_verify(desk):
    desk.built(ROOT / "tests" / "fixtures" / "tools" / "deepeval")
    assert "--embed-inputs" in Saved(desk.report).differences("index.html")
    desk.built(ROOT / "tests" / "fixtures" / "tools" / "deepeval", "--embed-inputs")
    assert Saved(desk.report).verified("index.html")["recomputed"]


def test_another_releases_prose_markup_and_fewer_keys_are_no_difference(earlier):
    earlier.put("stability.json", "scope", "Other words.")
    earlier.put("stability.json", "summary.judge_noise", REMOVED)
    earlier.replace("index.html", "</body>", "<footer></footer></body>")
    earlier.replace("summary.md", "1 of 5", "One of five")
    earlier.rehash()
    for name in ("", "index.html"):
        result = earlier.verified(name)
        assert (result["recomputed"], result["page_rendered_again"]) == (True, False)
        assert "not the rest of its markup" in result["scope"]


@pytest.mark.parametrize("edit", ["input", "total", "explanation", "figure shown"])
def test_another_releases_facts_are_still_checked(earlier, edit):
    earlier.replace(*EDITS[edit][:3])
    earlier.rehash()
    assert EDITS[edit][3] in earlier.differences()


@pytest.mark.parametrize("path", ["summary", "summary.gate_disagreements", FLIP, f"{FLIP}.state"])
def test_another_release_cannot_have_left_out_a_fact_that_all_record(earlier, path):
    earlier.put("stability.json", path, REMOVED)
    earlier.rehash()
    assert "stability.json" in earlier.differences()


@pytest.fixture
def released(desk, monkeypatch):
    """Return a function that builds a report as a release would that passed a score of 0.3."""

    def build(results_version):
        scores = desk.save("scores.csv", "case_id,run,score\na,1,0.3\na,2,0.9\nb,1,0\nb,2,0\n")
        report = api.audit(desk.folder / scores, pass_at_least=0.2)
        report = replace(report, options=api.Options(pass_at_least=0.5))
        with monkeypatch.context() as patch:
            patch.setattr(output, "renderer", lambda: "0" * 64)
            patch.setattr(output, "RESULTS_VERSION", results_version)
            api.write_report(report, desk.report)
        return Saved(desk.report)

    return build


CHANGE = "summary.gate_disagreements is 0, and the inputs give 1"


@pytest.mark.parametrize("name", ["", "index.html"])
def test_an_earlier_results_version_is_intact_and_its_differences_are_listed(released, name):
    result = released(RESULTS_VERSION - 1).verified(name)
    assert (result["recomputed"], result["differences"]) == (True, [])
    assert CHANGE in " ".join(result["corrections"])
    assert "files are intact" in result["scope"]


@pytest.mark.parametrize("name", ["", "index.html"])
def test_the_same_results_version_must_give_the_same_figures(released, name):
    assert CHANGE in released(RESULTS_VERSION).differences(name)


def test_a_later_results_version_that_differs_says_to_upgrade(released):
    later = released(RESULTS_VERSION + 1)
    assert "Upgrade" in later.differences()
    assert "differs:" not in later.differences()
    later.replace("summary.md", "#", "##")
    assert "summary.md was changed" in later.differences()


def test_a_later_results_version_that_gives_the_same_figures_verifies(earlier, monkeypatch):
    monkeypatch.setattr(verification, "RESULTS_VERSION", RESULTS_VERSION - 1)
    assert earlier.verified()["corrections"] == []


@pytest.mark.parametrize("rehashed", [False, True])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("stability.json", '"gate_disagreements": 0', '"gate_disagreements": 1'),
        ("stability.json", '"accepted":true', '"accepted":false'),
        ("index.html", FLIPS_SHOWN + "0", FLIPS_SHOWN + "1"),
        ("inputs/0001.csv", "a,1,0.3", "a,1,0.8"),
    ],
)
def test_an_earlier_results_version_excuses_no_edit(released, name, old, new, rehashed):
    old_report = released(RESULTS_VERSION - 1)
    old_report.replace(name, old, new)
    if rehashed:
        old_report.rehash()
    assert f"differs: {name}" in old_report.differences()


@pytest.mark.parametrize("earlier_results", [False, True])
def test_inputs_that_are_now_refused_leave_only_an_earlier_report_intact(
    released, monkeypatch, earlier_results
):
    def ask(*_):
        raise api.InputError("scores.csv", "it has two columns of verdicts", "Which is meant?")

    report = released(RESULTS_VERSION - earlier_results)
    monkeypatch.setattr(verification.recomputed, "build", ask)
    result = api.verify(report.folder)
    assert (result.verified, result.recomputed) == (earlier_results, False)
    assert "Which is meant?" in " ".join([*result.corrections, *result.differences])


def test_another_release_may_reword_every_sentence(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(output, "renderer", lambda: "0" * 64)
        assert cli("demo", "panel", "-o", tmp_path / "panel").code == 0
        assert cli("audit", *CONTROLS, "-o", tmp_path / "audit").code == 0
    for name, file, key in [("panel", "panel.json", "fix"), ("audit", "overview.json", "sentence")]:
        report = Saved(tmp_path / name)
        report.replace(file, f'"{key}": "', f'"{key}": "Reworded. ')
        report.rehash()
        assert report.verified()["corrections"] == []


def test_the_printed_figures_are_plain_python_values():
    assert type(api.to_dict(api.audit(CONTROLS))["finding"]) is str


def test_a_report_without_text_is_checked_but_not_recomputed(omitted):
    result = omitted.verified()
    assert not result["recomputed"]
    assert "could not recompute" in result["scope"]
    assert result["summary"]["gate_disagreements"] == 1


@pytest.mark.parametrize("name", ["support", "panel"])
def test_every_section_without_text_checks_out(tmp_path, name):
    assert cli("demo", name, "--omit-text", "-o", tmp_path / "demo").code == 0
    assert api.verify(tmp_path / "demo").differences == []


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("summary.gate_disagreements", 0),
        ("summary.flip_chance", 0),
        (f"{FLIP}.state", "same_gate"),
        (f"{FLIP}.passed", 3),
        (FLIP, REMOVED),
        ("cases", 7),
    ],
)
def test_without_text_the_json_must_still_agree_with_its_rows_and_the_page(omitted, path, value):
    omitted.put("stability.json", path, value)
    omitted.rehash()
    assert "stability.json" in omitted.differences()


def test_without_text_the_figures_shown_must_still_be_those_recorded(omitted):
    omitted.replace(*EDITS["figure shown"][:3])
    omitted.rehash()
    assert "index.html shows 0 for summary.gate_disagreements" in omitted.differences()


def test_without_text_a_page_alone_is_not_sent_to_a_flag_that_is_refused(omitted):
    assert "--embed-inputs" not in omitted.differences("index.html")


@pytest.fixture
def evalarcs(saved):
    """The folder as EvalArc lays it out: no manifest, and none of our own keys at the top."""
    for name in ("manifest.json", "summary.md"):
        (saved.folder / name).unlink()
    for key in ("by_judge", "by_evaluator", "runs", *(f"sources[{n}].name" for n in range(3))):
        saved.put("stability.json", key, REMOVED)
    return saved


def test_a_folder_in_evalarcs_layout_verifies_less_its_page(evalarcs):
    assert "page was not checked" in evalarcs.verified()["scope"]


@pytest.mark.parametrize("edit", ["input", "input spacing", "broken input", "total", "explanation"])
def test_an_edit_to_evalarcs_folder_is_found(evalarcs, edit):
    evalarcs.replace(*EDITS[edit][:3])
    assert "differs:" in evalarcs.differences()


@pytest.mark.parametrize(
    "name", ["../outside.json", "inputs/../../outside.json", "/outside.json", "x" * 300]
)
@pytest.mark.parametrize("where", ["files", "inputs"])
def test_no_path_in_a_manifest_leads_outside(saved, name, where):
    shutil.copy(CONTROLS[0], saved.folder.parent / "outside.json")
    if where == "files":
        saved.replace("manifest.json", '"inputs/0001.json":', json.dumps(name) + ":")
    else:
        saved.put("manifest.json", "inputs[0].file", name)
    assert "error: " + str(saved.folder / "manifest.json") in saved.differences()


@pytest.mark.parametrize(
    "name", ["inputs/0001.json", "inputs", "stability.json", "index.html", "manifest.json"]
)
def test_a_link_is_not_followed_even_to_the_right_bytes(saved, name):
    (saved.folder / name).symlink_to((saved.folder / name).rename(saved.folder.parent / "outside"))
    assert re.search("is missing|has no manifest", saved.differences())


@pytest.mark.parametrize(
    ("path", "value", "part"),
    [
        ("format_version", 99, "Upgrade"),
        ("command", "failures", "not those of the recorded command"),
        ("inputs", [], "not those of the recorded command"),
        ("inputs[0].format", "os", "not those of the recorded command"),
        ("inputs[0].bytes", 1, "inputs/0001.json"),
        ("options.unknown", 1, "a later release"),
        ("files", REMOVED, "not a manifest"),
    ],
)
def test_a_manifest_that_makes_no_sense_is_refused(saved, path, value, part):
    saved.put("manifest.json", path, value)
    assert part in saved.differences()


def test_what_is_no_report_is_an_input_error(desk):
    desk.save("other/stability.json", {"sources": 1})
    for name in ("absent", "other", ".", desk.save("page.html", "<p>Hello</p>")):
        with pytest.raises(api.InputError):
            api.verify(desk.folder / name)

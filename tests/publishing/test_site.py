import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser
from support import cli

import evalarc_report as api
from evalarc_report.api.site import build_site
from evalarc_report.bundle import folder
from evalarc_report.bundle.site import read_head


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def contents(root):
    return {p.relative_to(root): p.is_file() and p.read_bytes() for p in root.rglob("*")}


def index_of(site):
    return LexborHTMLParser((site / "index.html").read_text("utf-8"))


def titles(site):
    return [link.text() for link in index_of(site).css("[data-report] a")]


def codes(result):
    return [warning.code for warning in result.warnings]


def edit_json(path, change):
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


def test_reports_are_added_in_order_and_still_verify(written, site):
    first = cli("site", written("one"), written("two"), "-o", site, "--title", "Nightly")
    assert first.code == 0
    second = cli("site", written("three") / "index.html", "-o", site)
    assert second.json["reports"] == first.json["added"] + second.json["added"]
    assert titles(site) == ["one", "two", "three"]
    assert index_of(site).css_first("h1").text() == "Nightly"
    for name in second.json["reports"]:
        result = api.verify(site / "reports" / name)
        assert result.verified, result.differences


def test_the_same_report_is_not_added_twice(written, site, tmp_path):
    report = written("one")
    build_site([report, report], site)
    before = contents(site)
    again = build_site(shutil.copytree(report, tmp_path / "elsewhere"), site)
    assert (again.added, titles(site), contents(site)) == ([], ["one"], before)
    assert "report_already_in_site" in codes(again)


def test_a_name_is_the_address_and_only_overwrite_replaces_it(written, site):
    build_site([written("one"), written("two")], site, names=["pr-1", "pr-2"])
    newer = written("newer")
    with pytest.raises(api.OutputError, match="overwrite=True"):
        build_site(newer, site, names=["pr-1"])
    build_site(newer, site, names=["pr-1"], overwrite=True)
    assert titles(site) == ["newer", "two"]
    assert contents(site / "reports/pr-1") == contents(newer)


@pytest.mark.parametrize("names", [["../up", "b"], ["a", "A"], ["a"], ["a\n", "b"], [".git", "b"]])
def test_bad_names_are_refused(written, site, names):
    with pytest.raises(api.InputError, match=r"^names: "):
        build_site([written("one"), written("two")], site, names=names)
    assert not site.exists()


def test_a_deleted_report_leaves_the_index_with_a_warning(written, site):
    build_site(written("one"), site, names=["old"])
    shutil.rmtree(site / "reports/old")
    assert "report_removed" in codes(build_site(written("two"), site))
    assert titles(site) == ["two"]


def test_the_users_files_are_kept(written, site):
    (site / ".git").mkdir(parents=True)
    (site / ".git/HEAD").write_text("ref")
    (site / "CNAME").write_text("example.test")
    build_site(written("one"), site, names=["one"])
    for name in "about.html", "reports/one/mine.txt":
        (site / name).write_text("mine")
    before = contents(site)
    build_site(written("two"), site)
    with pytest.raises(api.OutputError, match=r"mine\.txt"):
        build_site(written("three"), site, names=["one"], overwrite=True)
    changed = {path for path, data in before.items() if contents(site)[path] != data}
    assert changed == {Path("index.html"), Path("site.json")}


def link_in_place_of_the_page(report):
    (report / "index.html").rename(report.parent / "moved.html")
    (report / "index.html").symlink_to(report.parent / "moved.html")


def path_outside(report):
    edit_json(report / "manifest.json", lambda data: data["files"].update({"../outside": "0"}))


def foreign_section(report):
    (report / "stability.json").write_text("[]")
    digest = {"stability.json": folder.sha256_of(report / "stability.json")}
    edit_json(report / "manifest.json", lambda data: data["files"].update(digest))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "not a report"),
        (lambda report: (report / "manifest.json").write_text("{}"), "not a manifest"),
        (lambda report: (report / "summary.md").write_text("edited"), "summary.md was changed"),
        (link_in_place_of_the_page, "is a link"),
        (path_outside, "not a plain name"),
        (foreign_section, "not a section"),
    ],
)
def test_what_is_not_a_report_gets_exit_2_and_changes_nothing(written, site, spoil, message):
    build_site(written("one"), site)
    before, bad = contents(site), written("bad")
    spoil(bad)
    result = cli("site", written("good"), bad, "-o", site)
    assert result.code == 2
    assert message in result.stderr
    assert contents(site) == before


def test_an_output_that_is_not_a_site_is_left_alone(written, site, tmp_path):
    report = written("one")
    site.mkdir()
    (site / "index.html").write_text("someone's home page")
    before = contents(tmp_path)
    for output in site, site / "index.html", report, report / "site":
        with pytest.raises(api.OutputError):
            build_site(report, output)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.update(site_version=99), "Upgrade"),
        (lambda data: data["reports"][0].update(name="../.."), "reports.0.name"),
        (lambda data: data["reports"].append(data["reports"][0]), "one name"),
        (lambda data: data["reports"][0].update(manifest_sha256="0"), "not the report that"),
    ],
)
def test_a_catalog_that_cannot_be_trusted_is_refused(written, site, change, message):
    build_site(written("one"), site)
    edit_json(site / "site.json", change)
    before = contents(site)
    with pytest.raises(api.InputError, match=message):
        build_site(written("two"), site)
    assert contents(site) == before


def test_nothing_is_written_through_a_link(written, site, tmp_path):
    build_site(written("one"), site)
    elsewhere = (site / "reports").rename(tmp_path / "elsewhere")
    (site / "reports").symlink_to(elsewhere)
    with pytest.raises(api.OutputError, match="ordinary folder"):
        build_site(written("two"), site)


def test_a_failure_at_the_last_rename_undoes_the_others(written, site, tmp_path, monkeypatch):
    build_site(written("one"), site, names=["one"])
    reports, replace = [written("two"), written("three")], Path.replace
    before = contents(tmp_path)

    def failing(self, target):
        if target.name == "index.html" and not self.suffix:
            raise OSError(28, "No space left on device")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", failing)
    for output in site, tmp_path / "new-site":
        with pytest.raises(api.OutputError, match="No space left"):
            build_site(reports, output, names=["one", "three"], overwrite=True)
    assert contents(tmp_path) == before


def test_builds_at_the_same_time_lose_no_report(written, site):
    reports = [written(name) for name in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda report: build_site(report, site), reports))
    assert sorted(titles(site)) == list("abcd")


def test_a_site_of_version_1_can_be_added_to(written, site):
    (site / "reports/old").mkdir(parents=True)
    (site / "reports/old/manifest.json").write_bytes(b"")
    shutil.copy(Path(__file__).with_name("site-v1.json"), site / "site.json")
    build_site(written("new"), site)
    assert titles(site) == ["Stored by version 1", "new"]


def test_published_inputs_and_files_left_behind_are_warned_of(written, site):
    assert codes(build_site(written("safe", omit_text=True), site)) == []
    report = written("open", embed_inputs=True)
    (report / "junit.xml").write_text("")
    assert codes(build_site(report, site)) == [
        "files_skipped",
        "inputs_published",
        "inputs_embedded",
    ]
    assert not list(site.rglob("junit.xml"))


def test_figures_are_read_without_the_long_list(written):
    report = written("one")
    path = report / "stability.json"
    head = path.read_bytes().partition(b'"cases": [')[0]
    path.write_bytes(head + b'"cases": [\n{ never read')
    digest = {"stability.json": folder.sha256_of(path)}
    edit_json(report / "manifest.json", lambda data: data["files"].update(digest))
    head = read_head(report, folder.read_manifest(report))
    assert head.by_judge["judge"].flip_chance == 0.5


def test_a_figure_that_is_lacking_or_suspect_is_a_gap_not_a_zero(written, site, tmp_path):
    classes = api.failures([{"decision_id": "1", "failure_class": "slow"}])
    for name in "first.csv", "copy.csv":
        (tmp_path / name).write_text("case_id,passed\na,true\n")
    copies = api.trace_stability(sorted(tmp_path.glob("*.csv")))
    between = [api.write_report(r, tmp_path / r.lead) for r in (classes, copies)]
    build_site([written("one"), *between, written("two"), written("three")], site)
    _, flips, missing = index_of(site).css("figure")
    assert [len(flips.css(mark)) for mark in (".point", ".segment")] == [3, 1]
    assert len(missing.css(".point")) == 4
    assert "not established" in index_of(site).css("[data-report]")[2].text()


def test_each_judge_is_shown_with_its_version_and_counts(support_data, site, tmp_path):
    report = api.trace_stability(support_data / "judge-v2.csv", labels=support_data / "rulings.csv")
    build_site(api.write_report(report, tmp_path / "report"), site)
    text = index_of(site).css_first("[data-report]").text()
    for part in report.finding, "SYNTHETIC", "example-large, v2", "6 of 900", "120 labels":
        assert part in text


def test_imported_text_is_not_markup(rows, site, tmp_path):
    text = '"><img src=x><script>alert(1)</script>'
    report = api.trace_stability(rows({"a": "PR"}, judge=text), api.Options(title=text))
    build_site(api.write_report(report, tmp_path / "report"), site, title=text)
    assert not index_of(site).css("img, script")
    assert titles(site) == [text]

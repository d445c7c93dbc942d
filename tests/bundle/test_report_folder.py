"""The output folder: what it holds, and that it appears whole or not at all."""

import errno
import hashlib
import json
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from samples import contents
from support import CONTROLS, cli

import evalarc_report as api
from evalarc_report.bundle import folder, staging
from evalarc_report.readers import spool
from evalarc_report.runner import process
from evalarc_report.runner.folder import replace_file

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")


def program(*args, cwd, prelude="", **env):
    code = f"{prelude}\nfrom evalarc_report.cli import main\nmain()"
    command = [sys.executable, "-c", code, *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)


def titled(title):
    return api.trace_stability(CONTROLS, api.Options(title=title))


def test_the_folder_holds_the_inputs_and_a_digest_of_every_file(desk):
    assert desk.built(*CONTROLS).json["report"] == str(Path("report", "index.html"))
    files = contents(desk.report)
    manifest = json.loads(files.pop("manifest.json"))
    assert manifest["files"] == {n: hashlib.sha256(data).hexdigest() for n, data in files.items()}
    assert [files.pop(f"inputs/000{n}.json") for n in (1, 2, 3)] == [
        p.read_bytes() for p in CONTROLS
    ]
    assert sorted(files) == [".gitattributes", "index.html", "stability.json", "summary.md"]
    assert os.listdir(desk.folder) == ["report"]  # noqa: PTH208


@pytest.mark.parametrize("name", ["support", "panel"])
def test_another_process_in_another_place_gives_the_same_bytes(tmp_path, name):
    for seed, zone in ("1", "UTC"), ("2", "Asia/Tokyo"):
        done = program("demo", name, "-o", seed, cwd=tmp_path, PYTHONHASHSEED=seed, TZ=zone)
        assert done.returncode == 0, done.stderr
    first, second = contents(tmp_path / "1"), contents(tmp_path / "2")
    assert [name for name in first | second if first.get(name) != second.get(name)] == []


def test_no_file_names_the_folder_that_the_inputs_were_in(desk):
    desk.built(desk.folder / desk.table({"a": [1, 0]}))
    assert not any(desk.folder.name.encode() in data for data in contents(desk.report).values())


@posix
def test_a_web_server_can_read_it_even_if_the_input_was_private(desk):
    (desk.folder / desk.table({"a": [1, 0]})).chmod(0o600)
    umask = os.umask(0o022)
    try:
        desk.built("table.csv")
    finally:
        os.umask(umask)
    paths = [desk.report, *desk.report.rglob("*")]
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}
    assert modes == {(True, 0o755), (False, 0o644)}


def test_a_report_is_replaced_only_when_asked_and_then_wholly(desk):
    desk.built(*CONTROLS)
    before, table = contents(desk.report), desk.table({"a": [1, 0]})
    again = cli("trace-stability", table, cwd=desk.folder)
    assert (again.code, contents(desk.report)) == (2, before)
    assert "--overwrite" in again.stderr
    desk.built(table)
    assert [path.name for path in (desk.report / "inputs").iterdir()] == ["0001.csv"]


def test_bad_input_leaves_an_existing_report_untouched(desk):
    desk.built(*CONTROLS)
    assert "one run" in desk.refused(CONTROLS[0])


@pytest.mark.parametrize("name", ["report", "report/thesis.txt", "report/manifest.json"])
def test_overwrite_leaves_alone_what_this_program_did_not_write(desk, name):
    desk.save(name, "{}")
    assert "new or empty folder" in desk.refused(*CONTROLS)


def test_overwrite_does_not_delete_a_file_saved_into_the_report(desk):
    desk.built(*CONTROLS)
    desk.save("report/rulings.csv", "case_id,label\n")
    assert "would delete rulings.csv" in desk.refused(*CONTROLS)


def test_the_markers_that_git_and_pages_need_outlive_a_build(desk):
    markers = [desk.save("report/.gitkeep", ""), desk.save("report/.nojekyll", "")]
    for _ in range(2):
        desk.built(*CONTROLS)
        assert all((desk.folder / name).exists() for name in markers)


def test_a_report_inside_the_input_folder_is_not_read_as_more_runs(desk):
    desk.table({"a": [1, 0]})
    assert desk.votes(".") == desk.votes(".") == {"a": "PR"}


def test_a_report_can_be_rebuilt_from_its_own_inputs(desk):
    assert desk.built(*CONTROLS).json["summary"] == desk.built("report/inputs").json["summary"]


def test_the_working_directory_can_be_the_output(tmp_path):
    inode = tmp_path.stat().st_ino
    for _ in range(2):
        assert cli("trace-stability", *CONTROLS, "-o", ".", "--overwrite", cwd=tmp_path).code == 0
    assert tmp_path.stat().st_ino == inode
    assert api.verify(tmp_path).verified


def test_an_input_that_changes_during_the_build_is_refused(desk):
    path = desk.folder / desk.table({"a": [1, 0]})
    report = api.trace_stability(path)
    desk.table({"a": [1, 0], "b": [1, 1]})
    with pytest.raises(api.InputError, match="changed while it was being read"):
        api.write_report(report, desk.report)
    assert not desk.report.exists()


def disk_full(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("step", ["preserve", "write", "finish"])
def test_a_full_disk_leaves_the_old_report(desk, monkeypatch, step):
    desk.built(*CONTROLS)
    monkeypatch.setattr(folder.FolderWriter, step, disk_full)
    message = desk.refused(*CONTROLS, "--title", "New")
    assert "report: cannot be written (No space left on device). Free some space" in message


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_under_standard_output_is_named(tmp_path, unbuffered):
    command = [sys.executable, "-m", "evalarc_report", "trace-stability", *CONTROLS]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*command, "--output", tmp_path / "report"],
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("error: standard output: cannot be written (No")


def test_a_file_past_the_size_limit_is_not_blamed_on_permissions(desk, monkeypatch):
    def too_large(*_):
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))

    monkeypatch.setattr(folder.FolderWriter, "write", too_large)
    assert "Raise the limit on a file's size there, or choose" in desk.refused(*CONTROLS)


def test_a_full_temporary_folder_is_named_with_what_to_do(desk, monkeypatch):
    monkeypatch.setattr(spool, "_CHARACTERS_IN_MEMORY", 0)
    monkeypatch.setattr(tempfile, "TemporaryFile", disk_full)
    message = desk.refused(*CONTROLS)
    assert f"the temporary folder {tempfile.gettempdir()}: " in message
    assert "Free some space on that disk, or set the environment variable TMPDIR" in message


@pytest.mark.parametrize(
    ("write", "place", "flag"),
    [
        (lambda: api.build_site("report", "pages"), "pages", "another output"),
        (
            lambda: staging.write_file(Path("j.xml"), iter([]), "use --junit"),
            "j.xml",
            "--junit",
        ),
        (lambda: replace_file(Path("judged/rows.jsonl"), [b"x"]), "judged", "--output"),
        (lambda: process.run(["true"], None), "the temporary folder", "TMPDIR"),
    ],
)
def test_every_writer_names_the_place_that_is_full(desk, monkeypatch, write, place, flag):
    desk.built(*CONTROLS)
    opened = Path.open

    def open_on_a_full_disk(path, mode="r", *rest, **keywords):
        if "w" in mode:
            disk_full()
        return opened(path, mode, *rest, **keywords)

    monkeypatch.chdir(desk.folder)
    monkeypatch.setattr(Path, "open", open_on_a_full_disk)
    monkeypatch.setattr(tempfile, "TemporaryFile", disk_full)
    with pytest.raises(api.OutputError, match=f"^{place}.*Free some space.*{flag}"):
        write()


@pytest.mark.parametrize(("place", "steps"), [("beside", 2), ("inside", 10)])
def test_a_failure_at_any_rename_leaves_the_old_report(desk, monkeypatch, place, steps):
    desk.built(*CONTROLS)
    before, report, rename = contents(desk.folder), titled("New"), Path.rename
    monkeypatch.setattr(staging, "_exchange", lambda *_: False)
    monkeypatch.chdir(desk.report if place == "inside" else desk.folder)
    for step in range(steps):
        calls = iter([*[rename] * step, disk_full])
        monkeypatch.setattr(Path, "rename", lambda *paths, c=calls: next(c, rename)(*paths))
        with pytest.raises(api.OutputError):
            api.write_report(report, desk.report, overwrite=True)
        assert contents(desk.folder) == before


KILL = """
import os, signal
from evalarc_report.bundle import folder, staging
real = {0}
def killed(*args):
    real(*args)
    os.kill(os.getpid(), signal.SIGKILL)
{0} = killed
"""


@posix
@pytest.mark.parametrize(
    ("after", "title"),
    [
        ("folder.FolderWriter.write", "Old"),
        ("folder.FolderWriter.finish", "Old"),
        ("staging._swap", "New"),
    ],
)
def test_a_kill_leaves_one_whole_report_and_the_next_build_tidies_up(desk, after, title):
    desk.built(*CONTROLS, "--title", "Old")
    args = "trace-stability", *CONTROLS, "--title", "New", "--overwrite"
    assert program(*args, cwd=desk.folder, prelude=KILL.format(after)).returncode == -9
    assert desk.stability["title"] == title
    assert api.verify(desk.report).verified
    desk.built(*CONTROLS)
    assert list(desk.folder.iterdir()) == [desk.report]


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_build_that_another_overtakes_leaves_one_whole_report(desk, overwrite):
    def overtake(stage, done, total):
        if done == 1:
            api.write_report(titled("Quick"), desk.report)

    try:
        api.write_report(titled("Slow"), desk.report, overwrite=overwrite, progress=overtake)
    except api.OutputError as error:
        assert "overwrite=True" in str(error)
    assert desk.stability["title"] == ("Slow" if overwrite else "Quick")
    assert api.verify(desk.report).verified
    assert list(desk.folder.iterdir()) == [desk.report]

"""Ruling inside the page as a person does, and running the command that it shows."""

import csv
import io
import re
import shlex
from contextlib import chdir

from browser.driving import Reader, build, judgments
from playwright.sync_api import expect

from evalarc_report.model.command import ELSEWHERE

# The first letters of pass, reject, A, B, tie, skip and undo, and the keys that choose them.
KEYS = {"p": "1", "r": "2", "a": "1", "b": "2", "t": "3", "s": "ArrowRight", "u": "ArrowLeft"}


def forty_cases():
    """The judge passes the even ones in its first run, and flips on every tenth."""
    return [
        row
        for n in range(40)
        for row in judgments(f"c{n}", "RR" if n % 2 else "PP" if n % 10 else "PR", evaluator="e")
    ]


class Annotator:
    """Someone at the ruling dialog in one tab."""

    def __init__(self, reader):
        self.reader, self.page, self.dialog = reader, reader.page, reader.dialog
        self.button = reader.button
        self.note = self.dialog.get_by_label("Note")
        self.failure_class = self.dialog.get_by_label("Failure class")

    def part(self, name):
        return self.dialog.locator(f"[data-ruling={name}]")

    def open(self, path):
        self.reader.open(path).button("Rule on cases").click()
        expect(self.part("progress")).to_contain_text("ruled")
        return self

    def start(self, button="Start random sample", name=None, evaluator=None):
        if self.part("work").is_visible():
            self.button("Change queue").click()
        expect(self.part("start")).to_be_visible()
        if name is not None:
            self.dialog.get_by_label("Your name").fill(name)
        if evaluator is not None:
            self.part("evaluator").select_option(evaluator)
        self.button(button).click()
        expect(self.part("work")).to_be_visible()
        return self

    def second_tab(self, path):
        return Annotator(Reader(self.page.context.new_page())).open(path)

    def reload(self):
        self.reader.reload()
        expect(self.part("progress")).to_contain_text("ruled")

    @property
    def case(self):
        return self.part("name").text_content().partition(" · ")[0]

    def keys(self, *keys):
        """Press the key of each choice in `KEYS`, or each digit, and see it take effect."""
        for key in keys:
            before = self.dialog.text_content()
            self.reader.press(KEYS.get(key, key))
            expect(self.dialog).not_to_have_text(before)

    def download(self):
        with self.page.expect_download() as download:
            self.dialog.get_by_role("button", name=re.compile("^Save rulings")).click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def saved(self, *columns):
        """The saved file's rows; with columns, a tuple of those for each."""
        rows = list(csv.DictReader(io.StringIO(self.download()[1].decode(), newline="")))
        return [tuple(row[name] for name in columns) for row in rows] if columns else rows

    def load(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.button("Load saved rulings").click()
        chooser.value.set_files(path)
        expect(self.part("message")).to_contain_text(path.name)
        return self.part("message").text_content()

    def command(self):
        """The arguments of the command shown after saving, for the folder of the inputs."""
        line = self.part("saved").locator("pre").text_content()
        program, *words = shlex.split(line.replace(f"{ELSEWHERE}/", ""))
        assert program == "evalarc-report"
        return words

    def rebuild(self, folder):
        """Save into the folder of the inputs, and run there the command that the dialog shows."""
        name, content = self.download()
        (folder / name).write_bytes(content)
        with chdir(folder):
            return build(folder / f"with-{name}", *self.command())

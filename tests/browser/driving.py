"""Making reports, and using their pages as a reader does."""

import csv
import io
import re
from urllib.parse import parse_qsl, urldefrag, urlencode

from playwright.sync_api import expect
from support import cli

JENKINS = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"
SCORES = {"P": 0.9, "p": 0.8, "R": 0.2}
expect.set_options(timeout=15_000)


def judgments(case_id, votes, **fields):
    """A row for each letter: `P` and `p` pass with different scores, `R` rejects, `e` errs."""
    return [
        {
            "case_id": case_id,
            "run_id": f"run-{run}",
            "score": SCORES.get(vote),
            "threshold": 0.5,
            "error": "rate limit" if vote == "e" else None,
            "explanation": f"Thought {run}.",
            "output": f"Answer to {case_id}",
            **fields,
        }
        for run, vote in enumerate(votes, 1)
    ]


def build(folder, *args):
    """Run a command into the folder, and give its page."""
    result = cli(*args, "-o", folder)
    assert result.code == 0, result.stderr
    return folder / "index.html"


class Reader:
    """One browser tab. `trouble` collects errors, dialogs and requests for anything but a page."""

    def __init__(self, page):
        self.page, self.trouble = page, []
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: self.trouble.append(str(error)))
        page.on("console", lambda m: m.type == "error" and self.trouble.append(m.text))
        page.on("dialog", self.refuse_dialog)
        page.on("request", self._requested)
        self.rows = page.locator("section:not([hidden]) .row")
        self.status = page.locator(".list").get_by_role("status")
        self.dialog = page.get_by_role("dialog")

    def refuse_dialog(self, dialog):
        self.trouble.append(dialog.message)
        dialog.dismiss()

    def _requested(self, request):
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            self.trouble.append(request.url)

    def open(self, path, **fragment):
        if self.page.url.startswith(path.as_uri()):
            self.page.goto("about:blank")  # A new fragment alone would not load the page afresh.
        self.page.goto(f"{path.as_uri()}#{urlencode(fragment)}")
        return self.settle()

    def reload(self):
        self.page.reload()
        return self.settle()

    def settle(self):
        self.page.wait_for_selector("html[data-ready]", state="attached")
        expect(self.page.locator("section:not([hidden]) [aria-busy=true]")).to_have_count(0)
        return self

    @property
    def fragment(self):
        return dict(parse_qsl(urldefrag(self.page.evaluate("location.href")).fragment))

    @property
    def cases(self):
        return self.rows.locator(".case b").all_text_contents()

    @property
    def counts(self):
        texts = (
            self.page.get_by_role("group", name="Filter").get_by_role("button").all_inner_texts()
        )
        pairs = (text.rpartition(" ") for text in texts)
        return {label: int(count.replace(",", "")) for label, _, count in pairs}

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def filter(self, label):
        return self.page.get_by_role("button", name=re.compile(rf"^{label} [\d,]+$"))

    def search(self, text):
        self.page.get_by_role("searchbox").fill(text)
        return self.settle().cases

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def open_row(self, place=0):
        row = self.rows.nth(place)
        if row.get_attribute("open") is None:
            row.locator("> summary").click()
        expect(row.locator(".detail")).to_be_visible()
        return row

    def open_everything(self, rows=3):
        """The first rows, and then every fold of the section and the footer."""
        for place in range(min(rows, self.rows.count())):
            self.open_row(place)
        self.page.locator("details:not(.row)").evaluate_all("ds => ds.forEach(d => d.open = true)")

    def sections(self):
        """Go to each section in turn."""
        links = self.page.get_by_role("navigation").get_by_role("link").all()
        for link in links:
            link.click()
            expect(link).to_have_attribute("aria-current", "page")
            yield link.inner_text()
        if not links:
            yield "the only section"

    def save(self, name):
        with self.page.expect_download() as download:
            self.button(name).click()
        return download.value.path().read_bytes()

    def save_csv(self, name):
        return list(csv.DictReader(io.StringIO(self.save(name).decode("utf-8-sig"), newline="")))

    def overflow(self):
        """By how many pixels the page scrolls sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth - innerWidth")

import pytest
from browser.driving import Reader, build, judgments
from support import write_csv

DESKTOP = {"width": 1280, "height": 800}


@pytest.fixture(scope="session")
def shared_tab(browser):
    """Starting a tab takes longer than most tests do."""
    with browser.new_context(viewport=DESKTOP) as context:
        yield Reader(context.new_page())


@pytest.fixture
def reader(shared_tab):
    """A tab in which any error, dialog or request fails the test."""
    shared_tab.trouble.clear()
    yield shared_tab
    page = shared_tab.page
    page.evaluate("location.protocol === 'file:' && localStorage.clear()")
    page.goto("about:blank")
    page.set_viewport_size(DESKTOP)
    page.emulate_media(media="screen", color_scheme="light")
    assert shared_tab.trouble == []


@pytest.fixture
def newcomer(page):
    """A reader in a profile of its own, for a test that alters the browser."""
    reader = Reader(page)
    yield reader
    assert reader.trouble == []


@pytest.fixture
def scriptless(browser):
    with browser.new_context(java_script_enabled=False) as context:
        yield context.new_page()


@pytest.fixture(scope="session")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    return {name: build(folder / name, "demo", name) for name in ("support", "controls", "panel")}


@pytest.fixture(scope="session")
def stability(tmp_path_factory):
    """Makes the stability page of some rows."""

    def make(rows, *options):
        folder = tmp_path_factory.mktemp("page")
        table = write_csv(folder / "judgments.csv", rows)
        return build(folder / "report", "trace-stability", table, *options)

    return make


@pytest.fixture(scope="session")
def small(stability):
    """One target in each state, given best first."""
    judge = {"judge": "referee", "judge_model": "model-x", "judge_version": "2031-05"}
    tone, facts = {"evaluator": "tone", **judge}, {"evaluator": "facts", **judge}
    return stability(
        [
            *judgments("steady", "PPP", **tone, input="Where is the Straße?"),
            *judgments("refused", "RRR", **tone),
            *judgments("varied", "PpP", **facts),
            *judgments("gappy", "PeP", **facts),
            *judgments("flipped", "PRP", **tone),
            *judgments("both", "PRe", **facts, explanation="The **Zebra** is wrong."),
        ]
    )


@pytest.fixture(scope="session")
def large_rows():
    """10,000 targets: every 40th flips, and only the last mentions a needle."""
    rows = [
        row
        for n in range(10_000)
        for row in judgments(f"case-{n:05}", "PP" if n % 40 else "PR", input=f"{n**7:x}" * 4)
    ]
    rows[-1]["explanation"] = "A needle."
    return rows


@pytest.fixture(scope="session")
def large(stability, large_rows):
    return stability(large_rows)


@pytest.fixture(scope="session")
def awkward(stability):
    """Long names, thirty runs with one late dissent, and numbers that print in many ways."""
    names = {"evaluator": "evaluator_" * 12, "judge": "judge" * 20}
    rows = judgments("path/" * 30 + "late-dissent", "P" * 28 + "eR", **names)
    for n, score in enumerate((0.49999999, 1e-7, 0.00002, -3, 0.125, 12345.678901, 2.5e21)):
        rows += judgments(f"a|b\\{'😀' * 30}{n}", "P" * 29, **names, score=score, output="x" * 3000)
    rows += judgments("few", "PRe", judge="other", evaluator="e", explanation="* one\n* `two`")
    return stability([{**row, "run_id": row["run_id"].removeprefix("run-")} for row in rows])

from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from support import axe_violations

import evalarc_report as api
from evalarc_report.api.site import build_site

JENKINS = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"
SUB_PATH = "team/judge"
TITLES = ["small", "v1", "v2"]
FONT = "getComputedStyle(document.body).fontFamily"


@pytest.fixture(scope="module")
def root(tmp_path_factory, support_data):
    root, pages = tmp_path_factory.mktemp("host"), []
    for name in TITLES:
        options = api.Options(title=name, external_css=True, max_flip_chance=0.06)
        labels = support_data / "rulings.csv"
        report = api.trace_stability(support_data / f"judge-{name}.csv", options, labels=labels)
        pages.append(api.write_report(report, tmp_path_factory.mktemp(name) / "report"))
    build_site(pages, root / SUB_PATH)
    return root


@contextmanager
def served(root, policy=None):
    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            if policy:
                self.send_header("Content-Security-Policy", policy)
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{SUB_PATH}/"
        finally:
            server.shutdown()


def test_every_link_works_under_a_sub_path(page, root):
    responses = []
    page.on("response", lambda response: responses.append(response))
    with served(root) as base:
        page.goto(base)
        links = page.eval_on_selector_all("a", "links => links.map(link => link.href)")
        assert len(set(links)) == 4
        for number, link in enumerate(links):
            page.goto(base)
            page.locator("a").nth(number).click()
            page.wait_for_url(f"{link}*")
    assert set(links) <= {response.url for response in responses}
    seen = [r for r in responses if not r.url.endswith("favicon.ico")]
    assert all(r.url.startswith(base) and r.status < 400 for r in seen)


def test_it_works_from_disk(page, root):
    page.goto((root / SUB_PATH / "index.html").as_uri())
    assert "system-ui" in page.evaluate(FONT)
    page.get_by_role("link", name="v1", exact=True).click()
    page.wait_for_url("**/reports/**")
    assert "37 of 180 targets flipped" in page.inner_text("body")
    report = page.url.partition("?")[0]
    page.reload()
    page.get_by_role("link", name="All reports").click()
    page.wait_for_url((root / SUB_PATH / "index.html").as_uri())
    page.goto(report)
    page.wait_for_selector("[data-ready]", state="attached")
    assert page.get_by_role("link", name="All reports").count() == 0


def test_the_index_and_a_report_keep_their_styles_under_jenkins(page, root):
    unstyled = page.evaluate(FONT)
    with served(root, JENKINS) as base:
        page.goto(base)
        assert page.evaluate(FONT) != unstyled
        page.get_by_role("link", name="v1", exact=True).click()
        page.wait_for_url("**/reports/**")
        assert page.evaluate(FONT) != unstyled
        assert "37 of 180 targets flipped" in page.inner_text("body")
        assert page.locator("[data-target]").first.is_visible()


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_the_index_fits_and_is_accessible(page, root, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    with served(root) as base:
        page.goto(base)
        assert page.locator("figure .point").count() == 15
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert axe_violations(page) == []

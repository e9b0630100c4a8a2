"""The HTML report, in a real Chromium."""

import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from support.graded import HOSTILE, compared, hostile_report, ranking, shuffled_report, suite_of

from evalkit.metric_kinds import METRICS
from evalkit.model import CallSummary, Case, ModelCall, Run, ToolCall, Usage
from evalkit.report import html

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
expect = playwright.expect


@pytest.fixture
def show(tmp_path):
    """Open a report. Any error, dialog or request beyond the file itself fails the test."""
    trouble = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

        def show(report, name):
            (path := tmp_path / f"{name}.html").write_text(html.render(report), encoding="utf-8")
            page.goto(path.as_uri())
            return page

        yield show
        browser.close()
    assert trouble == []


def test_the_report_in_a_browser(show, monkeypatch):
    """One test, since starting the browser is most of the cost."""
    read_a_change(show(small_report(), "small"))
    text_stays_text(show(hostile_report(), "hostile"))
    reach_every_case(show(shuffled_report(450), "large"))
    passed = show(compared(suite_of(Case("q")), {"q": "words"}, {"q": "words"}), "passed")
    expect(passed.locator("h1")).to_have_text("Quality is not measured, and the gate passed.")
    read_a_view_and_a_hint(show)
    read_a_timeline(show(agent_report(), "agent"))
    page = show(mixed_report(), "mixed")
    read_every_verdict(page)
    follow_the_address(page)
    search(page)
    read_at_every_width(page)
    colours_follow_the_metric_table(show, monkeypatch)


def mixed_report():
    """Every verdict, with tags. Eight cases fall, and two others have the same edit in every result."""

    def output(*numbers, source="web"):
        results = [
            {"url": f"https://docs.example/{n}", "title": f"Wings at supersonic speed, part {n}"}
            | {"score": 1 / n, "snippet": f"about flutter{n}x", "source": source}
            for n in numbers
        ]
        return {"results": results, "answer": "Use a swept wing."}

    labels = {"https://docs.example/1": 3}
    before = {f"fell{n}": output(1, 12, 7) for n in range(8)}
    after = dict.fromkeys(before, output(125, 12, 1))
    before |= dict.fromkeys(["edit1", "edit2", "same", "gone", "crash", "stale"], output(1, 2, 3))
    after |= dict.fromkeys(["edit1", "edit2"], output(1, 2, 3, source="news"))
    after |= {"same": output(1, 2, 3), "new": output(1, 12)}
    after["crash"] = Run("crash", has_output=False, error="KeyError: 'hits'")
    after["stale"] = Run("stale", output(1, 2, 3), stale="a call was not recorded")
    cases = [Case(name, "a query", labels, asserts=("contains:wing",), tags=(name[:4],)) for name in after]
    return compared(suite_of(*cases), before, after)


def open_case(page, name):
    page.locator(".entry", has=page.get_by_text(name, exact=True)).click()
    return page.locator("#case")


def assert_open(page, name):
    expect(page.locator("#case h2")).to_have_text(name)
    expect(page.locator(".entry[aria-current] b")).to_have_text(name)
    assert parse_qs(urlsplit(page.evaluate("location.href")).fragment) == {"suite": ["s"], "case": [name]}


def read_every_verdict(page):
    expect(page.locator("h1")).to_contain_text("Quality fell significantly (ndcg 1.0000 → 0.6364)")
    expect(page.locator(".step code").first).to_have_text("evalkit record s --missing")
    expect(page.locator("#suites code", has_text="evalkit label s")).to_be_visible()
    expect(page.locator(".step").first).to_be_in_viewport()
    expect(open_case(page, "crash")).to_contain_text("KeyError: 'hits'")
    expect(open_case(page, "gone")).to_contain_text("Ranking in the baseline")
    expect(open_case(page, "new")).to_contain_text("not in the baseline")
    stale = open_case(page, "stale")
    expect(stale).to_contain_text("a call was not recorded")
    expect(page.locator("#case :is(.pass, .good), .entry[aria-current] .pass")).to_have_count(0)
    same = open_case(page, "same")
    for text in "about flutter2x", "0.5", "Use a swept wing.":
        expect(same.get_by_text(text, exact=True)).to_be_visible()

    expect(open_case(page, "edit1").locator("ins:visible")).to_have_count(1)
    page.get_by_text("and 2 alike").click()
    expect(page.locator("#case ins:visible")).to_have_count(3)
    expect(open_case(page, "edit2")).to_contain_text("the same change as in edit1")
    expect(page.locator("#case ins:visible")).to_have_count(0)
    page.get_by_role("link", name="edit1").click()
    assert_open(page, "edit1")


def follow_the_address(page):
    open_case(page, "same")
    page.keyboard.press("f")
    assert_open(page, "crash")
    expect(page.locator(".entry").first).to_be_focused()
    page.keyboard.press("j")
    assert_open(page, "stale")
    expect(page.locator(".entry").nth(1)).to_be_focused()
    page.keyboard.type("/edit2")
    assert_open(page, "edit2")
    page.reload()
    assert_open(page, "edit2")
    expect(page.locator("#search")).to_have_value("edit2")
    for name in "stale", "crash", "same":
        page.go_back()
        assert_open(page, name)
    page.go_forward()
    assert_open(page, "crash")

    page.evaluate("location.hash = 'suite=s&case=other'")
    for _ in range(2):
        expect(page.get_by_role("alert")).to_contain_text("This report has no case s/other.")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        page.reload()
    page.keyboard.press("j")
    assert_open(page, "crash")


def search(page):
    for query, number in {
        "https://docs.example/12": 9,
        "https://docs.example/125": 8,
        "https://docs.example/1 s/same": 1,
        "s/fell3": 1,
        "flutter7x": 8,  # in a result that left
        '"swept wing" keyerror': 0,
        '"wing swept"': 0,
        "keyerror": 1,
        "null": 0,
        "(": 0,
        "FLUTTER125": 8,
    }.items():
        page.locator("#search").fill(query)
        assert page.locator(".entry").count() == number, query
        assert ("case=" in page.evaluate("location.hash")) == bool(number)
    expect(page.locator("#case mark")).to_be_visible()
    page.locator("#search").fill("")


def read_at_every_width(page):
    open_case(page, "fell0")
    cut_off = """[...document.querySelectorAll('.means, #case, .what')]
        .filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.className)"""
    for width in 390, 768, 900, 1024, 1280:
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(cut_off) == []
        assert min(name.bounding_box()["width"] for name in page.locator(".what:visible").all()) > 150
        for text in "↓ from 1", "left", "entered, no label":
            expect(page.locator("#case").get_by_text(text, exact=True)).to_be_visible()
        expect(page.locator(".means .badge:visible", has_text="significantly worse")).to_have_count(3)


def agent_report(size=1):
    """Each case asks a model, calls two tools at once, and asks the model again."""
    tools = (ToolCall("weather", {"city": "Oslo"}), ToolCall(HOSTILE, {HOSTILE: "x" * 900}))
    planned = ModelCall("openai-chat", model="small", usage=Usage(1200, 18), tool_calls=tools)
    answered = ModelCall("openai-chat", model=HOSTILE, usage=Usage(1500, 90))
    ask = "llm", "POST https://llm.example/v1/chat/completions", "200", 900
    calls = (
        CallSummary(
            "db", "SELECT postgresql://db/shop", "returned", 80, 2, 400, 100, None, "SELECT * FROM towns"
        ),
        CallSummary(*ask, 1, 0, 400, planned, sent="What should I wear in Oslo?"),
        CallSummary(*ask, 4, 600, 400, answered, sent="It rains. " * 40, received=HOSTILE),
        CallSummary("web", "GET https://web.example/?q=" + "long" * 40, "timeout", 0, 3, 400, 200),
    )
    runs = {str(number): Run(str(number), "A coat.", calls=calls) for number in range(size)}
    return compared(suite_of(*map(Case, runs)), runs, runs)


def read_a_timeline(page):
    rows = page.locator(".call:not(.scale)")
    expect(rows.locator(".name b")).to_have_text(["llm", "db", "web", "llm"])
    expect(rows.nth(0)).to_contain_text("400 ms · 1,200 → 18 tokens · small")
    expect(rows.nth(0)).to_contain_text('weather {"city": "Oslo"}')
    expect(rows.nth(1).locator(".name")).to_have_text("db SELECT * FROM towns")
    expect(rows.nth(3).locator("dd").last).to_contain_text("</script><img src=x onerror=alert(1)>")
    assert page.locator("img, a").count() == 0
    for width in 390, 1280:
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate("byId('case').scrollWidth === byId('case').clientWidth")
        track = rows.first.locator(".track").bounding_box()
        bars = [bar.bounding_box() for bar in page.locator(".bar").all()]
        starts = [(bar["x"] - track["x"]) / track["width"] for bar in bars]
        assert starts == pytest.approx([0, 0.4, 0.4, 0.6], abs=0.01)
        assert [bar["width"] / track["width"] for bar in bars] == pytest.approx(
            [0.4, 0.1, 0.2, 0.4], abs=0.01
        )


def read_a_view_and_a_hint(show):
    def show_views(before, after, name):
        runs = ({"q": Run("q", 1, view=view, hints=("REGION is not set",))} for view in (before, after))
        return show(compared(suite_of(Case("q"), view="app:view"), *runs), name)

    page = show_views(["kept", "dropped"], ["kept"], "listed")
    expect(page.locator(".result.bad")).to_contain_text("dropped")
    expect(page.locator("#case .alert")).to_have_text("REGION is not set")
    page = show_views("the old words", "the new words", "worded")
    expect(page.locator("#case td.key")).to_have_text("view")
    expect(page.locator("#case ins")).to_have_text("new")


def small_report():
    cases = [Case(name, f"about {name}", {"a": 3}) for name in ("steady", "worse", "better")]
    before = {case.id: ranking("xay", title="The old title") for case in cases}
    after = before | {"worse": ranking("zxa", title="The new title"), "better": ranking("ax")}
    return compared(suite_of(*cases), before, after)


def read_a_change(page):
    title, entries = page.locator("#case h2"), page.locator(".entry")
    expect(page.locator("h1")).to_contain_text("the gate failed because 1 case regressed and 1 differs")
    expect(page.locator(".means tr").nth(1)).to_contain_text("too few cases to tell")
    assert_open(page, "worse")
    expect(page.locator(".result.good")).to_contain_text("entered, no label")
    expect(page.locator(".result.bad")).to_contain_text("left")
    expect(page.locator("#case ins").first).to_have_text("new")

    # The labelled result's line runs from the middle of its old row to the middle of its new one.
    line = page.locator("path.labelled").evaluate("path => path.getBoundingClientRect().toJSON()")
    old, new = (row.bounding_box() for row in page.locator(".head", has_text="grade 3").all())
    middles = [row["y"] + row["height"] / 2 for row in (old, new)]
    assert [line["top"], line["bottom"]] == pytest.approx(middles, abs=1)

    for key, name in [("j", "better"), ("j", "steady"), ("j", "steady"), ("k", "better")]:
        page.keyboard.press(key)
        expect(title).to_have_text(name)
    page.reload()
    expect(title).to_have_text("better")
    page.keyboard.press("f")
    expect(entries).to_have_count(2)
    page.get_by_role("button", name="same 1").click()
    expect(title).to_have_text("steady")
    page.locator(".plot svg").click(position={"x": 2, "y": 50})
    expect(title).to_have_text("worse")
    page.keyboard.type("/NEW title")
    expect(entries).to_have_count(1)
    page.keyboard.type(" nothing")
    expect(page.locator("#list")).to_have_text("No case matches.")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_role("button", name="Light / dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def text_stays_text(page):
    for _ in range(2):
        expect(page.locator("#case")).to_contain_text("</script><img src=x onerror=alert(1)>")
        assert page.locator("img, a").count() == 0
        page.keyboard.press("j")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.set_viewport_size({"width": 1400, "height": 900})


def colours_follow_the_metric_table(show, monkeypatch):
    """Both ndcg and mrr fall in every case, and then the table says that a lower mrr is better."""
    cases = [Case(str(number), relevant={"a": 1}) for number in range(8)]
    ids = [case.id for case in cases]
    report = compared(suite_of(*cases), dict.fromkeys(ids, ranking("a")), dict.fromkeys(ids, ranking("xa")))
    monkeypatch.setitem(METRICS, "mrr", METRICS["mrr"]._replace(better="lower"))
    page = show(report, "directions")
    for metric, tone in ("ndcg", "bad"), ("mrr", "good"), ("kept", "warn"):
        expect(page.locator(".means tr", has_text=metric)).to_have_class(tone.replace("warn", "flat"))
        expect(page.locator("#case .figures > span", has_text=metric)).to_have_class(tone)


def reach_every_case(page):
    assert page.locator(".entry").count() < 450
    page.wait_for_function("() => { byId('list').scrollTop = 1e6; return entries.size === 450 }")
    expect(page.locator(".entry")).to_have_count(450)

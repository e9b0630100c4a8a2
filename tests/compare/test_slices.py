"""Tags: reading them, choosing cases by them, and what reports say about them."""

import json
import random
import subprocess
import sys

import pytest
from support.graded import compared, give, ranking, suite_of

import evalkit
from evalkit.compare.side_by_side import SideBySide, VariantReport
from evalkit.errors import EvalkitError
from evalkit.model import Case
from evalkit.project.cases import load_cases
from evalkit.report import html, json_report, junit, markdown, terminal
from evalkit.report.style import Style
from evalkit.report.variants import html as variants_html
from evalkit.report.variants import markdown as variants_markdown
from evalkit.report.variants import terminal as variants_terminal

GOOD, BAD = ranking("ab"), ranking("ba")
PAGE = "---\ninput: q\n{}\n---\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.yaml", "- {input: q, tags: [de, 2024, de], weight: 2.5}"),
        ("cases.yaml", "- input: q\n  tags: de, 2024\n  weight: 2.5"),
        ("cases.jsonl", '{"input": "q", "tags": ["de", 2024], "weight": 2.5, "height": 1}'),
        ("cases.csv", "Input;Tags;Weight\nq;de|2024;2,5"),
        ("cases.csv", "input,tag,weight\nq,\"['de', '2024']\",2.5"),
        *(
            ("page.md", PAGE.format(f"{tags}\nweight: 2.5"))
            for tags in (
                "tags: [de, 2024]",
                "tags:\n  - de\n  - '2024'",
                "tags:\n- #de\n- #2024",
                "tags: de 2024",
                "Tags: de, 2024  # a comment",
                "tags: #de #2024",
                "tags: [#de, #2024]",
                "tag: '#de #2024'",
                "tags: ['[[de]]', '#2024']",
            )
        ),
    ],
)
def test_tags_and_weights_are_read_as_people_write_them(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert [(case.tags, case.weight) for case in load_cases(tmp_path)] == [(("de", "2024"), 2.5)]


def test_a_bad_weight_is_refused_unless_it_is_a_wikis_own(tmp_path):
    (tmp_path / "page.md").write_text(PAGE.format("weight: bold\ntags:"))
    assert [(case.tags, case.weight) for case in load_cases(tmp_path)] == [((), 1)]
    for weight in ("-1", "nan", "inf", "many", "true", "'1,200'", "[1]"):
        (tmp_path / "cases.yaml").write_text(f"- {{input: q, weight: {weight}}}")
        with pytest.raises(EvalkitError, match=r"cases.yaml:1: .*weight"):
            load_cases(tmp_path)


def test_a_tag_chooses_cases_everywhere(project):
    root = project.root
    cases = [{"id": "one", "tags": ["de"]}, {"id": "two", "tags": ["de", "long"]}, {"id": "three"}]
    give(project, dict.fromkeys(("one", "two", "three", "gone"), GOOD), [*cases, {"id": "gone"}])
    evalkit.accept(root=root)
    give(project, {"one": GOOD, "two": BAD, "three": BAD}, cases)

    def verdicts(report):
        return {case.id: case.verdict for case in report.cases}

    tagged = {"one": "same", "two": "changed"}
    assert verdicts(evalkit.check(root=root, tags=["de"])) == tagged
    assert list(verdicts(evalkit.check(cases=["three"], root=root, tags=["long"]))) == ["two", "three"]
    with pytest.raises(EvalkitError, match=r"no case has the tag 'lnog'\. Did you mean 'long'"):
        evalkit.check(root=root, tags=["de", "lnog"])

    shards = [root.parent / "1.json", root.parent / "2.json"]
    evalkit.check(root=root, tags=["de"], shard="1/2", shard_file=shards[0])
    evalkit.check(root=root, tags=["long"], shard="2/2", shard_file=shards[1])
    with pytest.raises(EvalkitError, match="not of one run"):
        evalkit.merge(shards, root=root)
    evalkit.check(root=root, tags=["de"], shard="2/2", shard_file=shards[1])
    assert verdicts(evalkit.merge(shards, root=root)) == tagged

    project.evalkit("accept", "--tag", "long")
    rest = {"one": "same", "two": "same", "three": "changed", "gone": "missing"}
    assert verdicts(evalkit.check(root=root)) == rest


@pytest.mark.large
def test_pytest_runs_the_cases_of_a_tag(project):
    give(project, {"one": GOOD, "two": GOOD}, [{"id": "one", "tags": "de"}, {"id": "two"}])
    evalkit.accept(root=project.root)
    command = [sys.executable, "-m", "pytest", "-v", "--evalkit-tag", "de"]
    shown = subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout
    assert "evalkit::s::one" in shown
    assert "1 passed" in shown


def test_every_report_names_the_one_tag_that_fell_among_hundreds():
    cases = [
        Case(f"c{n}", relevant={"a": 1}, tags=("german" if n < 20 else f"t{n}", f"u{n % 15}"))
        for n in range(220)
    ]
    before = {case.id: BAD if 20 <= n < 40 else GOOD for n, case in enumerate(cases)}
    after = {case.id: BAD if n < 20 else GOOD for n, case in enumerate(cases)}
    report = compared(suite_of(*cases), before, after, gate="mean")
    assert report.ok

    data = json.loads(json_report.render(report))
    tags = data["suites"]["s"]["tags"]
    assert data["cases"][0]["tags"] == ["german", "u0"]
    assert {tag: part["fell"] for tag, part in tags.items() if part["fell"]} == {"german": ["ndcg", "mrr"]}
    assert (tags["german"]["means"]["mrr"], tags["german"]["changes"]["mrr"]["change"]) == (0.5, -0.5)

    variants = VariantReport((SideBySide((report.suites[0],) * 2, ()),))
    texts = [terminal.render(report, Style()), markdown.render(report), junit.render(report)]
    texts += [variants_terminal.render(variants, Style()), variants_markdown.render(variants)]
    for text in (*texts, html.render(report), variants_html.render(variants)):
        assert "The tag german fell, though the whole did not significantly: ndcg 1.0000 → 0.6309" in text
        assert "0.5000 (-0.5000)" in text
    for text in texts:
        assert " more tags" in text
        assert "t219" not in text


@pytest.mark.large
def test_noise_over_many_tags_seldom_names_one():
    chance = random.Random(3)
    cases = [
        Case(f"c{n}", relevant={"a": 1}, tags=(f"t{n % 40}", f"u{n // 60}"), weight=1 + n % 7)
        for n in range(600)
    ]
    rankings = [ranking("bcd"[:rank] + "a") for rank in range(4)]
    alarms = 0
    for _ in range(60):
        before, after = ({case.id: chance.choice(rankings) for case in cases} for _ in range(2))
        tags = compared(suite_of(*cases), before, after, gate="mean").suites[0].tags
        alarms += any(part.fell for part in tags.values())
    assert alarms <= 3

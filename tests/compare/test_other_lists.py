"""Lists of results besides the ranked one, and changes that repeat."""

import random

from support.graded import compared, suite_of

from evalkit.compare.diff import diff_outputs
from evalkit.grade.equality import same
from evalkit.model import Case
from evalkit.report import markdown, terminal
from evalkit.report.style import Style

SUITE = suite_of()


def hits(keys, **fields):
    return [{"id": key, "title": f"about {key}", **fields} for key in keys]


def changes(before, after):
    return [(c.path, c.kind, c.before, c.after, c.pattern) for c in diff_outputs(before, after, SUITE).fields]


def test_another_list_is_aligned_by_key():
    after = hits("zabc")
    after[2]["title"] = "new"
    assert changes({"by": {"web": hits("abcd")}}, {"by": {"web": after}}) == [
        ("by.web", "keys", list("abcd"), list("zabc"), "by.web.*.id"),
        ("by.web[b].title", "changed", "about b", "new", "by.web.*.title"),
    ]


def test_a_reorder_is_a_difference_inside_a_result_too():
    before, after = ([{"url": "u", "links": [[key, 1] for key in keys]}] for keys in ("ab", "ba"))
    assert changes(before, after) == [("links", "keys", ["a", "b"], ["b", "a"], "*.links.*.0")]


def test_ids_that_are_all_new_or_only_count_are_no_keys():
    before, after = ({"steps": [{"id": key, "took": 1}]} for key in ("x1", "y2"))
    assert changes(before, after) == [("steps.0.id", "changed", "x1", "y2", "steps.*.id")]
    before, after = ({"l": [{"id": n, "name": key} for n, key in enumerate(keys)]} for keys in ("ab", "ba"))
    assert changes(before, after)[0][:4] == ("l", "keys", ["a", "b"], ["b", "a"])


def test_there_is_a_diff_exactly_where_outputs_differ():
    def value(chance, depth):
        kind = chance.randrange(3) if depth else 0
        if kind == 0:
            return chance.choice([1, 1.0, True, "1", None])
        if kind == 1:
            return {name: value(chance, depth - 1) for name in chance.sample("xy", chance.randrange(3))}
        return [
            {"id": chance.choice(["a", "b", 1]), "v": value(chance, depth - 1)}
            for _ in range(chance.randrange(3))
        ]

    chance = random.Random(0)
    for _ in range(600):
        before, after = ({"o": value(chance, 2)} for _ in range(2))
        assert bool(diff_outputs(before, after, SUITE)) != same(before, after)


def test_a_change_that_repeats_is_told_once_and_hides_no_other():
    def output(case, suffix=""):
        results = [{"url": f"{case}/{n}", "title": f"{case} {n}{suffix}", "score": n} for n in range(10)]
        return {"results": results, "web": results[::-1], "news": results[:3]}

    ids = [f"c{n:02}" for n in range(30)]
    after = {case: output(case, " | Site") for case in ids}
    after["c29"]["results"][4]["score"] = -1
    report = compared(suite_of(*map(Case, ids)), {case: output(case) for case in ids}, after)
    for text in (terminal.render(report, Style()), markdown.render(report)):
        assert text.count("| Site") == 1
        assert "(and 22 alike)" in text
        assert "the same change as in c00" in text
        assert "c29/4  score: 4 → -1" in text
        assert "~ title: as in c00" in text
        assert len(text.splitlines()) < 70
    assert terminal.render(report, Style(), full=True).count("| Site") == 30 * 23

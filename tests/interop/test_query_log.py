"""`evalkit import` of a query log: reading it, drawing from it, and storing the sample."""

import gzip
import random
import statistics

import pytest

import evalkit
from evalkit.errors import EvalkitError
from evalkit.interop.query_log.layout import Columns
from evalkit.interop.query_log.reader import QueryLog
from evalkit.interop.query_log.sample import draw_sample
from evalkit.project import load

COUNTS = {"green tea": 1200, "tea, black": 3, "café": 2}
CASES = "goldens/s/cases.yaml"


def counts_in(folder, name, text, **columns):
    data = text if isinstance(text, bytes) else text.encode()
    path = folder / name
    path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    drawn = draw_sample(QueryLog(path, Columns(**columns)).searches(), 100, 0).drawn
    return {each.query: each.weight for each in drawn}


LOGS = {
    "lines.txt": "green tea\n" * 1198
    + "Green  Tea\n\n green tea \n"
    + "tea, black\n" * 3
    + "café\ncafe\u0301",
    "lines.log.gz": "green tea\r\n" * 1200 + "tea, black\r\n" * 3 + "café\r\n" * 2,
    "uniq.txt": "   1200 green tea\n      3 tea, black\n      2 café\n      9 \n",
    "plain.csv": 'query,count\ngreen tea,1200\n"tea, black",3\ncafé,2\nnever,0\n',
    "headless.csv": '1200,green tea\n3,"tea, black"\n2,café\n',
    "headless.txt": "green tea\t1200\ntea, black\t3\ncafé\t2\n",
    "german.csv": "\ufeffReport\r\n\r\nKeyword;Count\r\nTotal;1.205\r\n"
    "green tea;1.200\r\ntea, black;3,0\r\ncafé;2\r\n;\r\n",
    "console.csv": 'Top queries,Clicks,Impressions\ngreen tea,1,"1,200"\n"tea, black",0,3\ncafé,1,2\n',
    "analytics.csv": "# ---\n# Search\n\nSearch term,Event count\n,1212,Grand total\n"
    "(not set),7\ngreen tea,1200\n"
    '"tea, black",3\ncafé,2\n',
    "days.tsv": "day\tq\tn\n1\tgreen tea\t1000\nday\tq\tn\n2\tgreen tea\t200\n"
    '2\t"tea, black"\t3\n2\tcafé\t2\n',
    "events.csv": "user,query\n" + "7,green tea\n" * 1200 + '8,"tea, black"\n' * 3 + "9,café\n" * 2,
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_is_read_however_it_was_saved(tmp_path, name):
    assert counts_in(tmp_path, name, LOGS[name]) == COUNTS


def test_queries_that_look_like_something_else_stay_queries(tmp_path):
    lines = ["2024 calendar", "search", '"exact phrase"', "total", "# 1 hit", "query, the movie"]
    assert counts_in(tmp_path, "a.txt", "\n".join(lines)) == dict.fromkeys(lines, 1)
    assert counts_in(tmp_path, "a.csv", "search,5\ntotal,9\n007,1\n") == {"search": 5, "total": 9, "007": 1}
    named = counts_in(tmp_path, "b.csv", "Begriff;Anzahl\nTee;4\n", query="begriff", count_name="Anzahl")
    assert named == {"Tee": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("query,count\na,1\nb,many\n", r"a.csv:3: a count must be a whole number from 0 up, not 'many'"),
        ("query,count\na,0.25\n", "a.csv:2: a count must be a whole number"),
        ("query,count\na, b,1\n", "a.csv:2: this row has too many cells"),
        ('query,count\n"a,1\nb,2\n', "not valid CSV"),
        ("query,Anzahl\na,10\nb,2\n", "its column 'Anzahl' may hold counts"),
        ("Begriff,Anzahl\na,10\n", "not clear which column has the queries"),
        ("query\ncafé\n".encode("latin-1"), "a.csv:2: this is not UTF-8"),
        ("query\ntea\n".encode("utf-16"), "a.csv:1: this is not UTF-8"),
        ('::1 - - [now] "GET /?q=a HTTP/1.1" 200 5\n', "a web server's log"),
        ("\n", "it has no query"),
    ],
)
def test_an_unclear_log_is_refused(tmp_path, text, message):
    with pytest.raises(EvalkitError, match=message):
        counts_in(tmp_path, "a.csv", text)


def test_the_weighted_mean_estimates_that_of_the_traffic():
    chance = random.Random(0)
    counts = {f"q{rank}": max(1, 600 // rank) for rank in range(1, 401)}
    scores = {query: chance.random() / 2 + (count > 20) / 2 for query, count in counts.items()}
    total = sum(counts.values())
    estimates = []
    for seed in range(60):
        drawn = draw_sample(counts.items(), 40, seed).drawn
        assert len({each.query for each in drawn}) == 40
        assert sum(each.weight for each in drawn) == pytest.approx(total, abs=0.1)
        assert drawn[0] == ("q1", 600, "head")
        assert list(dict.fromkeys(each.band for each in drawn)) == ["head", "torso", "tail"]
        estimates.append(sum(scores[each.query] * each.weight for each in drawn) / total)
    truth = sum(scores[query] * count for query, count in counts.items()) / total
    assert statistics.fmean(estimates) == pytest.approx(truth, abs=0.006)
    assert 0 < statistics.stdev(estimates) < 0.03
    assert draw_sample(reversed(counts.items()), 40, 59).drawn == drawn


WRITTEN = """\
# 我的 cases
- id: tea  # the first
  input: Green tea
  tags:
    - mine
  relevant:
    a: 3
# between
- café
- {id: rice, input: rice}
- id: other
  input: not in the log
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_existing_cases_get_their_weight_and_lose_nothing(project, line_end):
    project.pipeline("def run(q): return []")
    (project.root / CASES).write_bytes(WRITTEN.replace("\n", line_end).encode())
    sheet = project.write("goldens/s/cases.csv", "id,input,relevant\nsheet,wok,[w]\n")
    log = project.write("log.csv", "query,count\ngreen tea,90\ncafé,40\nrice,30\nwok,20\nno,1\n")
    stored = evalkit.import_queries([log], root=project.root)
    assert (stored.added, stored.updated) == (2, 3)

    cases = load(project.root)[0].cases
    assert [(case.input, case.tags, case.weight, case.relevant) for case in cases] == [
        ("Green tea", ("mine", "head"), 90, {"a": 3}),
        ("café", ("torso",), 40, None),
        ("rice", ("tail",), 30, None),
        ("not in the log", (), 1, None),
        ("wok", ("tail",), 20, {"w": 1}),
        ("no", ("tail",), 1, None),
        ("wok", (), 1, {"w": 1}),
    ]
    text = (project.root / CASES).read_bytes().decode()
    assert all(comment + line_end in text for comment in ("# 我的 cases", "# the first", "# between"))
    assert text.count("\n") == text.count(line_end)
    assert sheet.read_text() == "id,input,relevant\nsheet,wok,[w]\n"

    again = evalkit.import_queries([log], root=project.root)
    assert (again.added, again.updated, again.retired) == (0, 0, 0)
    log.write_text("query,count\ngreen tea,5\nnew,7\n")
    with pytest.raises(EvalkitError, match="would replace the weight or the tag of 5 cases"):
        evalkit.import_queries([log], root=project.root)
    assert (project.root / CASES).read_bytes().decode() == text
    evalkit.import_queries([log], root=project.root, force=True)
    assert [case.weight for case in load(project.root)[0].cases] == [5, 0, 0, 1, 0, 0, 7, 1]


def test_the_command_writes_cases_without_secrets(project):
    project.pipeline("def run(q): return []", cases=[])
    project.write("log.txt", "tea\n" * 9 + "why does k3y-0f-th3-m4ch1n3-77 fail\n")
    shown = project.evalkit("import", "log.txt", env={"MY_API_KEY": "k3y-0f-th3-m4ch1n3-77"}).stdout
    assert "Drew 2 of 2 different queries, which had 10 searches." in shown
    assert "A secret was taken out of 1 case." in shown
    assert "m4ch1n3" not in project.read(CASES)
    assert [case.weight for case in load(project.root)[0].cases] == [9, 1]

"""Adds what it finds to a SQLite file in the working folder, which it opens as it is imported."""

import json
import os
import sqlite3
from urllib.parse import urlencode
from urllib.request import urlopen

WEB = os.environ["WEB_URL"]
STORE = sqlite3.connect("store.db")
STORE.execute("create table if not exists hits (word, id, score)")


def look_up(word):
    if STORE.execute("select 1 from hits where word = ?", [word]).fetchone():
        return
    with urlopen(f"{WEB}/search?{urlencode({'q': word, 'n': 3})}", timeout=10) as response:
        results = json.load(response)["results"]
    for rank, result in enumerate(results):
        STORE.execute("insert into hits values (?, ?, ?)", [word, result["id"], result["score"] / (rank + 1)])
    STORE.commit()


def run(query):
    for word in query.lower().split():
        look_up(word)
    rows = STORE.execute("select id, sum(score) from hits group by id order by 2 desc, id").fetchall()
    return {"results": [{"id": key, "score": round(score, 3)} for key, score in rows[:4]]}

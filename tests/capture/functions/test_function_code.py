"""The digest of a recorded function's code changes with all that it uses, and with nothing else."""

import ast
import sys
import textwrap
import types

import pytest

from evalkit.capture.functions import feeders, sources, syntax
from evalkit.capture.functions.function_code import Code
from evalkit.capture.functions.project import Project

FILES = {
    "shop/__init__.py": "",
    "shop/top.sql": "select 1",
    "shop/migration.sql": "create table t",
    "shop/late.py": "TAIL = 'limit 9'\nUNUSED = 'late'\n",
    "shop/config.py": """
        from pydantic import BaseModel
        class Settings(BaseModel):
            schema_name: str = "public"
            weight: float = 0.3
        settings = Settings()
    """,
    "shop/sql.py": """
        ORDER = "desc"
        OTHER = "other"
        QUERIES = {}
        QUERIES["a"] = "select a"
        def register(function):
            QUERIES[function.__name__] = function()
        @register
        def b():
            return "select b"
        def quote(text):
            return f"'{text!s:>{2}}'"
    """,
    "shop/db.py": '''
        import json
        from dataclasses import dataclass
        from . import sql
        from .config import settings
        from shop.sql import QUERIES, quote

        LIMIT = 5
        TABLE = "docs"
        TABLE += "_v2"

        def retried(function):
            return lambda *args: function(*args) or "again"

        def query():
            return "shadowed"

        @dataclass
        class Hit:
            title: str = "untitled"
            def shout(self):
                return "loud"

        class Base:
            def run(self, text):
                return text + ";"

        class Index(Base):
            BOOST = 2.5
            COLUMNS = "id, title"
            def __init__(self):
                self.where = "visible"
                self.weights = [0.7]

            @retried
            def rows(self, query: str, limit=LIMIT):
                """Looks rows up."""
                from .late import TAIL
                parts = [self.COLUMNS, TABLE, self.where, sql.ORDER, quote(query), TAIL, QUERIES]
                return Hit(self.run(json.dumps([parts, settings.schema_name, open("top.sql").read()])))

            def rank(self, rows):
                return rows * self.BOOST
    ''',
}
RELATED = [
    *("LIMIT = 5", '"docs"', '"_v2"', '"again"', '"untitled"', '";"', '"id, title"', '"visible"', '"desc"'),
    *('"select a"', '"select b"', "{2}", "'limit 9'", '"public"', "select 1", "json.dumps"),
]
UNRELATED = [
    '"shadowed"',
    '"loud"',
    "2.5",
    "0.7",
    "0.3",
    '"other"',
    "'late'",
    "Looks rows",
    "create table",
    ": str,",
]


def forget_sources():
    for cached in (sources.is_own, sources.read_module, sources.query_files, sources._locate):
        cached.cache_clear()
    for cached in (feeders.words_changed_in, feeders.in_module):
        cached.cache_clear()


@pytest.fixture
def code_after(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "shop").mkdir()

    def code_after(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(textwrap.dedent(text).replace(old, new))
        forget_sources()
        return Code(Project(tmp_path, "shop"), ["shop.db.Index.rows"], ["Index"])

    yield code_after
    forget_sources()


def edited(text):
    position = max(index for index, character in enumerate(text) if character.isalnum() or character == ";")
    return f"{text[: position + 1]}1{text[position + 1 :]}"


def test_only_what_the_function_uses_counts(code_after):
    before = code_after().digest()
    assert [old for old in RELATED if code_after(old, edited(old)).digest() == before] == []
    assert [old for old in UNRELATED if code_after(old, edited(old)).digest() != before] == []
    assert code_after("parts = [", "# why\n\n        parts = [\n").digest() == before
    assert "shop" not in sys.modules


ELSEWHERE = {
    "shop/__init__.py": "from .db import LIMITS",
    "shop/plugins/__init__.py": "",
    "shop/plugins/one.py": "def rank(): return 'plugged'",
    "shop/texts.py": "for name in ['HELLO']: globals()[name] = 'made up'",
    "shop/db.py": """
        import dspy, importlib, library
        from . import texts
        LIMITS, HOOKS = {}, []
        DB_URL = None
        client = library.Client()
        class Ask(dspy.Signature):
            "Be brief"
        def configure(style):
            global STYLE
            STYLE = style
        def hook(function):
            HOOKS.append(function)
        def weather(city: "a town"):
            "Tells the weather"
        def rows(name):
            importlib.import_module(f"shop.plugins.{name}").rank()
            return client.ask(LIMITS, HOOKS, STYLE, DB_URL, Ask, texts.HELLO, client.depth, tools=[weather])
    """,
    "shop/app.py": """
        import shop
        from shop import db
        EXTRA = {"pages": 30}
        shop.LIMITS.update(EXTRA)
        @db.hook
        def late():
            return "hooked"
        def start():
            from shop.db import configure
            style = "terse"
            boost = "ranking"
            configure(style)
            db.client.depth = 40
            db.client.load_index("index")
            db.client.add(boost)
            db.rows(boost)
        def connect():
            db.DB_URL = "an address"
            db.client.colour = "unread"
    """,
}


def test_what_is_set_elsewhere_or_shown_to_a_model_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "shop/plugins").mkdir(parents=True)

    def digest(old="", new=""):
        for name, text in ELSEWHERE.items():
            (tmp_path / name).write_text(textwrap.dedent(text).replace(old, new))
        forget_sources()
        return Code(Project(tmp_path, "shop", modules=("shop.app", "shop.db")), ["shop.db.rows"], []).digest()

    related = ["30", "40", "hooked", "terse", '"index"', "plugged", "made up", "Be brief", "a town", "Tells"]
    unrelated = ["an address", "unread", "ranking"]
    before = digest()
    assert [old for old in related + unrelated if digest(old, edited(old)) != before] == related
    forget_sources()


def test_a_constant_that_is_set_from_outside_counts(code_after, monkeypatch):
    code = code_after()
    before = code.digest()
    monkeypatch.setitem(sys.modules, "shop.db", types.SimpleNamespace(LIMIT=5))
    assert code.digest() == before
    sys.modules["shop.db"].LIMIT = 6
    assert code.digest() != before


def test_the_env_setting_counts_where_the_code_names_a_variable(code_after, tmp_path):
    def digest(**env):
        return Code(Project(tmp_path, "shop", tuple(env.items())), ["shop.db.Index.rows"], ["Index"]).digest()

    assert code_after('"visible"', 'environ["WHERE"]').digest() == digest(OTHER="1") != digest(WHERE="1")


def test_the_digest_is_the_same_on_every_python(code_after, tmp_path):
    assert code_after().digest() == "c1fb2810ca0bfa19"
    assert Code(Project(tmp_path, "shop"), ["json.dumps"], []).digest() == ""


@pytest.mark.parametrize(
    ("one", "other"), [("1", "1.0"), ("1", "True"), ("0", "None"), ("f'{a}'", "f'{{a}}'"), ("a[:1]", "a[1:]")]
)
def test_similar_code_is_spelled_differently(one, other):
    assert syntax.spell(ast.parse(f"x = {one}")) != syntax.spell(ast.parse(f"x = {other}"))

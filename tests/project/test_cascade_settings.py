"""`verified`, `judge` and `embedding` follow the schema, in the settings and in wikieval's config."""

import dataclasses
import json
import re

import pytest
from support.wiki_pages import CONFIG

from evalkit import schemas
from evalkit.errors import EvalkitError
from evalkit.project import cascade_settings, load, wikieval
from evalkit.project.cascade_settings import Embedding, Endpoint, Judge, Settings

KEYS = schemas.load("settings")["properties"]["suites"]["additionalProperties"]["properties"]
JUDGE_KEYS = KEYS["judge"]["properties"]
EMBEDDING_KEYS = KEYS["embedding"]["properties"]
SUITE = '[suites.s]\ntarget = "app:run"\n'
PASTED_KEY = " sk-pasted-123"  # the space makes it a bad name for a model too


def field_names(settings_class):
    return {field.name for field in dataclasses.fields(settings_class)}


def read_config(project, text):
    project.write(CONFIG, text)
    suite = wikieval.load_suite(project.root, evals_dir=".")
    return cascade_settings.parse(suite.cascade, "the config")


def test_the_schema_has_every_setting():
    assert set(JUDGE_KEYS) == field_names(Judge)
    assert set(EMBEDDING_KEYS) == field_names(Embedding) - {"provider"} | {"backend"}


def test_both_tiers_have_the_same_rules_for_their_server():
    for name in field_names(Endpoint) - {"provider"}:
        assert JUDGE_KEYS[name] == EMBEDDING_KEYS[name]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("judge.pass_treshold = 1", ":3: unknown setting 'pass_treshold' in suites.s.judge. Did you mean"),
        ("judge.thinking = 100", ":3: suites.s.judge.thinking must be adaptive, disabled, or a budget"),
        ('judge.base_url = "http://host\\n"', "must be an http(s) URL without credentials or a query"),
        ("embedding.retries = 21", ":3: suites.s.embedding.retries must be from 0 to 20."),
        ("embedding.backend = true", "must be none, difflib or a model's id."),
    ],
)
def test_a_bad_setting_is_named_with_its_line(project, setting, message):
    project.write("evalkit.toml", SUITE + setting)
    with pytest.raises(EvalkitError, match=re.escape(message)):
        load(project.root)


def test_no_error_shows_the_value(project):
    names = ["verified", "judge", "embedding"]
    names += [f"judge.{name}" for name in JUDGE_KEYS]
    names += [f"embedding.{name}" for name in EMBEDDING_KEYS if name != "backend"]  # it takes any text
    for name in names:
        project.write("evalkit.toml", f"{SUITE}{name} = {json.dumps(PASTED_KEY)}")
        with pytest.raises(EvalkitError, match=f"{name} must be") as refusal:
            load(project.root)
        assert PASTED_KEY.strip() not in str(refusal.value)


def test_null_in_the_config_means_not_set(project):
    text = "verified:\njudge: {model: null, timeout: ~}\nembedding: null"
    assert read_config(project, text) == Settings()


def test_a_misspelled_setting_is_refused_even_if_it_is_null(project):
    with pytest.raises(EvalkitError, match="Did you mean 'model'"):
        read_config(project, "judge: {modle: null}")

"""What a model is asked about an output, and the key under which its answer is stored."""

import re
from collections.abc import Container
from typing import NamedTuple

from evalkit.grade.cascade.scores import score_key
from evalkit.model import Case, Json
from evalkit.project.cascade_settings import Endpoint, Settings

# The names of the tiers. They are wikieval's, and are stored in baselines and with scores.
ASSERTS = "tier1-asserts"
LEXICAL = "tier2-lexical-difflib"
EMBEDDING = "tier2-embedding"
JUDGE = "tier3-judge"


class Question(NamedTuple):
    """What a model must be asked about one output."""

    key: str  # under which the answer is stored
    tier: str
    model: str
    case: Case  # with the `expected` or the `rubric` that is asked about
    output: str
    context: str | None = None  # only for `grounded`: what the case's own models were given
    position: int | None = None  # of the assert that asks it, among the case's
    older_key: str = ""  # which files from before the server's address counted have

    def key_in(self, stored: Container[str]) -> str:
        """Return the key that these scores have it under, or would."""
        return self.older_key if self.key not in stored and self.older_key in stored else self.key


def about_similarity(case: Case, output: str, settings: Settings) -> Question | None:
    """Return the question how close an output is to `expected`, or None if no model is set for that."""
    embedding = settings.embedding
    if embedding.provider in ("none", "difflib"):
        return None
    key = score_key([EMBEDDING, embedding.model, output, embedding.provider, case.expected])
    question = Question(key=key, tier=EMBEDDING, model=embedding.model, case=case, output=output)
    return _to_server(question, embedding) if embedding.provider == "openai" else question


def for_the_judge(case: Case, output: str, settings: Settings, context: str | None = None) -> Question | None:
    """Return the question about the rubric, or else about a `context`. It is None if the judge is off."""
    judge = settings.judge
    if not judge.enabled:
        return None
    temperature = judge.temperature
    if temperature is not None:
        temperature = float(temperature)  # so that 0 and 0.0 give the same key
    manner = [judge.provider, judge.max_tokens, judge.thinking, temperature, judge.json_mode]
    texts: list[Json] = [judge.rubric_prompt, case.input, case.expected, case.rubric]
    if context is not None:
        texts = [judge.grounded_prompt, case.input, context]
    key = score_key([JUDGE, judge.model, output, *manner, *texts])
    question = Question(key=key, tier=JUDGE, model=judge.model, case=case, output=output, context=context)
    return _to_server(question, judge)


def _to_server(question: Question, endpoint: Endpoint) -> Question:
    """Add the address in the settings to a key. One in a variable is this machine's, and CI has none."""
    address = re.sub(
        r"^\w+://([^/]*@)?|\?.*", "", endpoint.base_url or ""
    )  # a login or a query may hold a key
    return question._replace(key=score_key([question.key, address.rstrip("/")]), older_key=question.key)

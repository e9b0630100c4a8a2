"""Each decoder finds what its API's official SDK does: in seeded streams, and in real recordings."""

import json
import random

import pytest
import yaml
from support.model_sdks import ASKED, Reading, Sdks
from support.model_streams import FORMS, random_reply
from support.project import DATA, needs_data

from evalkit.cassette.calls import Call, Request, Response, header
from evalkit.cassette.model_apis import read_call
from evalkit.interop import vcrpy
from evalkit.model import Usage

FRAMEWORK_FORMS = ("gemini", "gemini stream", "ollama", "ollama stream")  # the others' SDKs are always here
# The end of a recording's path → its form.
ENDS = {
    "/chat/completions": "chat",
    "/embeddings": "embeddings",
    "/converse": "converse",
    "/converse-stream": "converse stream",
    "/invoke-with-response-stream": "invoke stream",
    ":generateContent": "gemini",
    ":streamGenerateContent?alt=sse": "gemini stream",
    "/v2/embed": "cohere",
}


@pytest.fixture(scope="module")
def sdks():
    with pytest.MonkeyPatch.context() as patch, Sdks() as server:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield server


def with_marks(forms):
    return [pytest.param(form, marks=[pytest.mark.frameworks] * (form in FRAMEWORK_FORMS)) for form in forms]


def read(form, body):
    request = Request("POST", f"https://llm.example{FORMS[form][0]}", body=json.dumps(ASKED).encode())
    return read_call(Call("llm", request, Response(200, body=body)))


def seeded_forms():
    for form in FORMS:
        if form in FRAMEWORK_FORMS:
            yield pytest.param(form, range(150), marks=pytest.mark.frameworks)
        else:
            yield pytest.param(form, range(5))
            yield pytest.param(form, range(5, 150), marks=pytest.mark.large)


@pytest.mark.parametrize(("form", "seeds"), list(seeded_forms()))
def test_a_decoder_reads_what_the_sdk_does(sdks, form, seeds):
    _, content_type, make_body = FORMS[form]
    for seed in seeds:
        rng = random.Random(seed)
        body = make_body(random_reply(rng), rng)
        assert Reading.of(read(form, body)) == sdks.read(form, body, content_type), seed


@pytest.mark.parametrize("form", FORMS)
def test_an_answer_that_is_cut_off_never_gives_a_wrong_count_or_claims_to_be_whole(form):
    for seed in range(15):
        rng = random.Random(seed)
        reply = random_reply(rng)
        body = FORMS[form][2](reply, rng)
        whole = read(form, body)
        assert whole.is_complete
        assert whole.usage[:2] == (reply.input, reply.output)
        assert Reading.of(whole)[1:] == (reply.text, reply.reasoning, tuple(each[:2] for each in reply.tools))
        for size in (*rng.sample(range(len(body)), 6), *rng.sample(range(len(body))[-250:], 4)):
            part = read(form, body[:size])
            assert part.usage in (Usage(), whole.usage), (seed, size)
            assert reply.text.startswith(part.text), (seed, size)
            if part.is_complete:
                assert (part.text, part.tool_calls) == (whole.text, whole.tool_calls), (seed, size)
            else:
                assert part.usage == Usage(), (seed, size)


@pytest.fixture(scope="module")
def recordings():
    """Each call of the projects that test models, with its form, which is None for a search."""
    found = []
    for project in ("opentelemetry", "pydantic-ai"):
        for path in sorted((DATA / "vcr" / project).rglob("*.yaml")):
            for call in vcrpy.read(yaml.load(path.read_bytes(), yaml.CSafeLoader), path.name).calls:
                form = next((form for end, form in ENDS.items() if call.request.url.endswith(end)), None)
                if form == "chat" and "event-stream" in header(call.response.headers, "content-type"):
                    form = "chat stream"
                found.append((form, call))
    return found


@needs_data
@pytest.mark.parametrize("form", with_marks(sorted({*ENDS.values(), "chat stream"})))
def test_real_recordings_have_the_counts_that_the_sdk_finds(sdks, recordings, form):
    calls = [call for its_form, call in recordings if its_form == form]
    assert calls
    for call in calls:
        response = call.response
        if response.status != 200:
            expected = Reading(usage=(0, 0, 0, 0))
        elif form == "cohere":
            expected = Reading(
                (json.loads(response.body)["meta"]["billed_units"]["input_tokens"], 0, None, None)
            )
        else:
            expected = sdks.read(form, response.body, header(response.headers, "content-type"))
        assert Reading.of(read_call(call)) == expected, call.request.url


@needs_data
def test_the_other_real_recordings_are_no_models(recordings):
    assert [read_call(call) for form, call in recordings if form is None] == [None, None]
    assert len(recordings) == 26

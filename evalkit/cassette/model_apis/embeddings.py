"""Embeddings: OpenAI's and those like them, and those of Cohere, Gemini, Vertex, Bedrock and Ollama."""

from evalkit.cassette.model_apis.answer import Answer, Event, count
from evalkit.model import Json, Usage

API = "embeddings"

_COUNT_PATHS = (
    "usage.prompt_tokens",
    "usage.total_tokens",  # Voyage and Jina
    "meta.billed_units.input_tokens",  # Cohere
    "usageMetadata.promptTokenCount",
    "inputTextTokenCount",  # Titan
    "prompt_eval_count",  # Ollama
)


def recognises(event: Event) -> bool:
    """Say whether an answer holds embeddings."""
    holders = [event, *_listed(event, "data")[:1], *_listed(event, "predictions")[:1]]
    return any(
        isinstance(each, dict) and (each.get("embedding") or each.get("embeddings")) for each in holders
    )


def read(events: list[Event]) -> Answer:
    """Read an answer's model and usage."""
    (event,) = events
    answer = Answer(API)
    answer.note(model=event.get("model"))
    answer.is_complete = True
    tokens = count(event, *_COUNT_PATHS)
    of_vertex = [count(each, "embeddings.statistics.token_count") for each in _listed(event, "predictions")]
    if of_vertex and None not in of_vertex:
        tokens = sum(filter(None, of_vertex))
    answer.usage = Usage(input_tokens=tokens, output_tokens=0)
    return answer


def _listed(event: Event, name: str) -> list[Json]:
    value = event.get(name)
    return value if isinstance(value, list) else []

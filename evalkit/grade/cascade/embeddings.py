"""Scores an output by its embedding, which comes from an API or from a local model."""

import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from evalkit.errors import EvalkitError
from evalkit.grade.cascade import similarity
from evalkit.grade.cascade.endpoint import MAX_QUOTED_LENGTH, ModelUnavailable
from evalkit.grade.cascade.model_api import post
from evalkit.grade.cascade.scores import Rating
from evalkit.grade.cascade.window import TooLong
from evalkit.project.cascade_settings import Embedding

_LARGEST_REAL_WINDOW = 10**6  # tokens; a model with no limit reports a huge number
_MAX_CHARACTERS_PER_TOKEN = 20  # a text with more for each token of the window is split without counting
_SHORTEST_PIECE = 100  # characters; every model takes this much, so a refusal has another cause

# One text at a time: a local model already uses every core, and its tokenizer is not thread-safe.
_local_model_lock = threading.Lock()


def rate_by_similarity(
    output: str, expected: str, settings: Embedding, stop: threading.Event | None = None
) -> Rating:
    """Return the cosine between the embeddings of the two texts. Setting `stop` ends the retries."""
    if not output.strip():  # hosted models refuse empty text
        return Rating(0.0, "the output is empty")
    try:
        if settings.provider == "openai":
            vectors = _embed_by_api([output, expected], settings, stop)
        else:
            vectors = _embed_locally([output, expected], settings.model)
        output_vector, expected_vector = vectors
        score = similarity.cosine(output_vector, expected_vector)
    except (KeyError, TypeError, ValueError, OverflowError, ZeroDivisionError):
        raise EvalkitError("the model did not give two embeddings of the same size") from None
    return Rating(score, "cosine similarity to the expected answer")


def _embed_by_api(texts: list[str], settings: Embedding, stop: threading.Event | None) -> list[list[float]]:
    """Return a vector for each text. Only the server knows its window, so it gets them whole first."""
    with suppress(TooLong):
        return _ask_for_vectors(texts, settings, stop)
    vectors = []
    for text in texts:
        pieces = _weighted_pieces(text, settings, stop)
        vectors.append([math.fsum(numbers) for numbers in zip(*pieces, strict=True)])
    return vectors


def _weighted_pieces(text: str, settings: Embedding, stop: threading.Event | None) -> list[list[float]]:
    """Halve a text until the server takes each piece. Each vector is as long as its piece."""
    if not text.strip():
        return []
    try:
        (vector,) = _ask_for_vectors([text], settings, stop)
    except TooLong:
        if len(text) < _SHORTEST_PIECE:
            raise
        return [piece for half in _halves(text) for piece in _weighted_pieces(half, settings, stop)]
    weight = len(text) / math.hypot(*vector)
    return [[number * weight for number in vector]]


def _ask_for_vectors(
    texts: list[str], settings: Embedding, stop: threading.Event | None
) -> list[list[float]]:
    body = {"model": settings.model, "input": texts, "encoding_format": "float"}
    reply = post(settings, "/embeddings", body, stop, texts=texts)
    return [item["embedding"] for item in reply["data"]]


def _embed_locally(texts: Sequence[str], model_name: str) -> list[list[float]]:
    """Return a vector for each text. For a long text it is the sum over its pieces, weighted by length."""
    with _local_model_lock:
        model = _load_model(model_name)
        if isinstance(model, str):
            raise ModelUnavailable(model)
        vectors = []
        for text in texts:
            pieces = _split_to_fit(text, model)
            piece_vectors = model.encode(pieces, normalize_embeddings=True, show_progress_bar=False)
            weights = [len(piece) for piece in pieces]
            vectors.append((piece_vectors.T @ weights).tolist())
        return vectors


def _split_to_fit(text: str, model: Any) -> list[str]:
    """Halve a text until each piece fits. The model would silently ignore all that is past its window."""
    if _fits(text, model):
        return [text]
    return [piece for half in _halves(text) for piece in _split_to_fit(half, model)]


def _halves(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    cut = text.rfind(" ", middle // 2, middle)
    if cut <= 0:
        cut = middle
    return text[:cut], text[cut:]


def _fits(text: str, model: Any) -> bool:
    window: int | None = model.max_seq_length
    if not window or window > _LARGEST_REAL_WINDOW:
        return True
    if len(text) <= 1:  # it cannot be split any further
        return True
    if len(text) >= _MAX_CHARACTERS_PER_TOKEN * window:
        return False
    tokens = model.tokenizer(text, verbose=False)["input_ids"]
    return len(tokens) <= window


@cache
def _load_model(name: str) -> Any:
    """Return the model, or the text of an error. It does not raise, so that a failure is cached too."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        return f"{name} needs sentence-transformers. Run: pip install 'evalkit-replay[embeddings]'"
    try:
        return SentenceTransformer(name)
    except Exception as error:
        one_line = " ".join(str(error).split())
        return f"cannot load the embedding model {name}: {one_line[:MAX_QUOTED_LENGTH]}"

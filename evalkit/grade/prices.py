"""What a call to a model costs today: by the suite's `prices`, else by the genai-prices library."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, time
from functools import cache
from importlib.util import find_spec

from evalkit.model import ModelUsage, Price, Usage

_TOKENS_PER_PRICE = 1_000_000
_PEAK_TIME = time(8, tzinfo=UTC)  # some prices fall at night, and the hour of a check must not matter
_LIBRARY_PROVIDERS = {"vertex": "google", "voyage": "voyageai"}  # where its names differ from ours

# Only their makers sell these, so behind a gateway the name tells the list price. Open models have none.
_CLOSED_MODEL = r"(chat)?gpt-\d|o\d|text-embedding-|claude-|gemini-|grok-"


def cost_of(call: ModelUsage, prices: Mapping[str, Price]) -> float | None:
    """Return the price of a call's tokens, or None if its model has no price."""
    names = [name for name in (call.model, call.requested_model) if name]
    for name in names:
        if name in prices:
            return _cost_at(prices[name], call.usage)
    for name in names:
        cost = _listed_cost(name, call.provider, call.usage)
        if cost is not None:
            return cost
    return None


def missing_price(call: ModelUsage, prices: Mapping[str, Price]) -> str:
    """Say why a call has no cost, and what to do about it."""
    name = call.requested_model or call.model
    if name is None:
        return "a call names no model, so it has no price"
    if call.model in prices or name in prices:
        return f"the model {name!r} has no price for its output. Add `output` to its `prices`"
    advice = f"the model {name!r} has no price. Add it to `prices`"
    if _may_be_listed(name, call.provider) and not _has_library():
        advice += ", or run: pip install 'evalkit-replay[prices]'"
    return advice


def _cost_at(price: Price, usage: Usage) -> float | None:
    if usage.output_tokens and price.output is None:
        return None
    read = usage.cache_read_tokens or 0
    written = usage.cache_write_tokens or 0
    uncached = max(0, (usage.input_tokens or 0) - read - written)
    total = uncached * price.input
    total += read * (price.input if price.cache_read is None else price.cache_read)
    total += written * (price.input if price.cache_write is None else price.cache_write)
    total += (usage.output_tokens or 0) * (price.output or 0)
    return total / _TOKENS_PER_PRICE


def _may_be_listed(model: str, provider: str | None) -> bool:
    if provider is None:
        return bool(re.match(_CLOSED_MODEL, model))
    return provider != "ollama"


@cache
def _has_library() -> bool:
    return find_spec("genai_prices") is not None


def _listed_cost(model: str, provider: str | None, usage: Usage) -> float | None:
    """Return the cost in US dollars by the library's own table, which it updates only when told to."""
    if not (_may_be_listed(model, provider) and _has_library()):
        return None
    import genai_prices  # optional, and slow to import

    try:
        calculation = genai_prices.calc_price(
            genai_prices.Usage(**usage._asdict()),
            model,
            provider_id=_LIBRARY_PROVIDERS.get(provider or "", provider),
            genai_request_timestamp=datetime.combine(datetime.now(UTC), _PEAK_TIME),
        )
    except (LookupError, ValueError):  # it does not know the model, or the counts contradict each other
        return None
    return float(calculation.total_price)

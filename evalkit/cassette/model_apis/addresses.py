"""What a URL tells of a call to a model: its API, its provider, and sometimes the model."""

import re
from typing import NamedTuple
from urllib.parse import unquote

# The end of a path → its API. The first that fits counts.
_APIS = {
    r"/completions": "openai-chat",
    r"/responses(/compact)?": "openai-responses",
    r"/embed(dings)?|(:|Service/)(embedContent|batchEmbedContents)|embedding[^/]*:predict": "embeddings",
    r"/messages|/anthropic/models/[^/]+:(stream)?rawPredict": "anthropic",
    r":(stream)?rawPredict": "openai-chat",
    r"(:|Service/)(stream)?generateContent": "gemini",
    r"/model/.+/(converse|converse-stream|invoke|invoke-with-response-stream)": "bedrock",
    r"/api/(chat|generate)": "ollama",
}
# The end of a host → its provider.
_PROVIDERS = {
    r"openai\.com": "openai",
    r"(openai|cognitiveservices|ai)\.azure\.(com|us)": "azure",
    r"anthropic\.com": "anthropic",
    r"generativelanguage\.googleapis\.com": "google",
    r"aiplatform\.googleapis\.com": "vertex",
    r"bedrock[\w.-]*\.(amazonaws\.com|api\.aws)": "aws",
    r"groq\.com": "groq",
    r"mistral\.ai": "mistral",
    r"deepseek\.com": "deepseek",
    r"x\.ai": "x-ai",
    r"openrouter\.ai": "openrouter",
    r"together\.(ai|xyz)": "together",
    r"fireworks\.ai": "fireworks",
    r"cerebras\.ai": "cerebras",
    r"perplexity\.ai": "perplexity",
    r"cohere\.(ai|com)": "cohere",
    r"voyageai\.com": "voyage",
    r"ollama\.com|.*:11434": "ollama",
}
_MODEL_IN_PATH = r"/model/(.+)/(?:converse|invoke)[\w-]*$|/models/([^/]+):\w+$|/deployments/([^/]+)/"
# Other services have paths such as /messages and /completions too, but not these.
_SURE_PATH = r"/chat/completions$|generateContent$"


class Address(NamedTuple):
    """What a URL tells."""

    api: str | None
    provider: str | None
    model: str | None
    is_sure: bool  # nothing but a model is asked here


def api_at(url: str) -> str | None:
    """Return the API whose calls have such a URL."""
    _, path = _split(url)
    ending = re.search("|".join(_APIS).join(("(?:", ")$")), path, re.IGNORECASE)
    if ending is None:
        return None
    return next(api for end, api in _APIS.items() if re.search(f"(?:{end})$", path, re.IGNORECASE))


def read_address(url: str) -> Address:
    """Return all that a URL tells."""
    host, path = _split(url)
    providers = (name for end, name in _PROVIDERS.items() if re.search(rf"(^|[.-])({end})(:443)?$", host))
    provider = next(providers, None)
    api = api_at(url)
    named = re.search(_MODEL_IN_PATH, path) if api else None
    model = unquote(named[named.lastindex or 0]) if named else None
    is_sure = bool(api and (model or re.search(_SURE_PATH, path, re.IGNORECASE)))
    return Address(api, provider, model, is_sure)


def _split(url: str) -> tuple[str, str]:
    host, _, path = url.partition("?")[0].partition("://")[2].partition("/")
    return host.lower(), "/" + path.rstrip("/")

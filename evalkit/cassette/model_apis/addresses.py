"""What a URL tells of a call to a model: its API, its provider, and sometimes the model."""

import re
from typing import NamedTuple
from urllib.parse import unquote

OTHER = "other"  # an API that has no decoder here, so that what its calls used is not known
NON_TEXT = "non-text"  # images, speech, reranking and the like: paid for, but not by the token of text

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
    r"/v\w+/(chat|interactions)|/retrieveAndGenerate(Stream)?": OTHER,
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
    r"ollama\.com|[^.-]*:11434": "ollama",
}
_API_ENDS = [(re.compile(f"({end})$", re.IGNORECASE), api) for end, api in _APIS.items()]
_PROVIDER_ENDS = [(re.compile(f"(^|[.-])({end})(:443)?$"), name) for end, name in _PROVIDERS.items()]
_MODEL_IN_PATH = re.compile(
    r"/model/(.+)/(?:converse|invoke)[\w-]*$|/models/([^/]+):\w+$|/deployments/([^/]+)/"
)
# Other services have paths such as /messages and /completions too, but not these.
_SURE_PATH = re.compile(r"/chat/completions$|generateContent$|/retrieveAndGenerate", re.IGNORECASE)


class Address(NamedTuple):
    """What a URL tells."""

    api: str | None
    provider: str | None
    model: str | None
    is_sure: bool  # nothing but a model is asked here


def read_address(url: str) -> Address:
    """Return what a URL tells."""
    host, _, path = url.partition("?")[0].partition("://")[2].partition("/")
    path = "/" + path.rstrip("/")
    api = next((name for end, name in _API_ENDS if end.search(path)), None)
    provider = next((name for end, name in _PROVIDER_ENDS if end.search(host)), None)
    named = _MODEL_IN_PATH.search(path) if api else None
    model = unquote(named[named.lastindex or 0]) if named else None
    return Address(api, provider, model, is_sure=bool(model or _SURE_PATH.search(path)))

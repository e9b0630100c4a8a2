"""Whether the libraries that the proxy needs are installed."""

from importlib.util import find_spec

INSTALL_COMMAND = (
    'pip install "evalkit-replay[proxy]", with the path or git URL that you installed evalkit from'
)
HAS_EXTRA = bool(find_spec("h11") and find_spec("trustme"))

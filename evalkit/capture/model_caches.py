"""Recognises a library's download of a model into its cache.

Those caches are shared with the machine, so whether such a call is made depends on the machine and not on the
code. A cassette marks it, and a replay may play it or leave it out.
"""

import sys
from types import FrameType

# The module that downloads → the name that users know.
_DOWNLOADERS = {
    "tiktoken.load": "tiktoken",
    "huggingface_hub.file_download": "Hugging Face",
    "huggingface_hub._snapshot_download": "Hugging Face",
    "fastembed.common.model_management": "fastembed",
    "chromadb.utils.embedding_functions.onnx_mini_lm_l6_v2": "Chroma",
    "ir_datasets.util.download": "ir_datasets",
    "nltk.downloader": "NLTK",
    "torch.hub": "torch",
    "whisper": "Whisper",
}


def downloading_library() -> str:
    """Return the name of the library whose download led to the current call, or "" if none did."""
    frame: FrameType | None = sys._getframe()
    while frame:
        library = _DOWNLOADERS.get(frame.f_globals.get("__name__", ""))
        if library and "-packages" in frame.f_code.co_filename:
            return library
        frame = frame.f_back
    return ""


def cold_cache_hint(library: str) -> str:
    """Explain why a download is not in the cassette."""
    return (
        f"{library} is downloading a model that its cache held when this was recorded. Fill that cache on "
        "this machine, or record again with it empty, so that the cassette holds the download"
    )

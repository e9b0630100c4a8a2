"""The agent's tools: search the handbook, and read a section of it."""

import re
from pathlib import Path

_PARTS = Path(__file__).with_name("handbook.md").read_text(encoding="utf-8").split("\n## ")[1:]
SECTIONS = {title: " ".join(text.split()) for title, text in (part.split("\n", 1) for part in _PARTS)}
STOP_WORD = re.compile("a|an|and|are|can|do|does|for|how|i|if|in|is|it|my|of|or|the|to|what|when|you")


def keywords(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return {word.removesuffix("s") for word in words if not STOP_WORD.fullmatch(word)}


def search_handbook(query: str) -> list[str]:
    """The titles of the handbook's sections that best match the query, best first."""
    shared = {title: len(keywords(query) & keywords(f"{title} {text}")) for title, text in SECTIONS.items()}
    return [title for title in sorted(shared, key=lambda title: -shared[title]) if shared[title]][:3]


def read_section(title: str) -> str:
    """The text of the handbook's section with this title."""
    return SECTIONS.get(title, "There is no such section.")

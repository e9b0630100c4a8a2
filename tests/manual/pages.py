"""The README and the pages under docs/, parsed."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from support.project import REPOSITORY


class Fence(NamedTuple):
    section: str  # the anchor of the heading above it
    language: str
    text: str
    options: dict[str, str]  # the words after the language, such as `file=app.py` or `background`


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.name
        self.anchors, self.fences, self.links, self.spans = [], [], [], []
        tokens = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
        for before, token in zip([None, *tokens], tokens, strict=False):
            if before and before.type == "heading_open":  # as GitHub makes anchors
                self.anchors.append(re.sub(r"[^\w -]", "", token.content.lower()).replace(" ", "-"))
            if token.type in ("fence", "code_block"):
                language, *words = token.info.split() or [""]
                options = dict(word.partition("=")[::2] for word in words)
                if language == "text" and before.type == "fence" and before.info.startswith(("sh", "python")):
                    options["output"] = ""
                self.fences.append(Fence(self.anchors[-1], language, token.content, options))
            for child in token.children or ():
                if child.type in ("link_open", "image"):
                    self.links.append(child.attrs.get("href", child.attrs.get("src")))
                elif child.type == "code_inline":
                    self.spans.append(child.content)

    def written_in(self, language):
        return [fence.text for fence in self.fences if fence.language == language]


INDEX = REPOSITORY / "docs" / "README.md"
PAGES = {
    "index" if path == INDEX else path.name: Page(path)
    for path in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
}

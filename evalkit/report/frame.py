"""What every HTML page shares: its head, its styles, and a policy that lets nothing else load or run."""

import base64
import hashlib
import html
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from evalkit.text import escape_controls


class Markup(str):
    """HTML that `tag` has made. Any other text is escaped."""


def page(title: str, body: str, *, styles: Sequence[str] = (), scripts: Sequence[str] = ()) -> str:
    """Return a page that needs no other file.

    `body` is HTML, and `styles` and `scripts` name files in `page/`.
    The policy refuses `style` attributes too, so all colours come from classes.
    """
    style = "".join(map(read_page_file, ("style.css", *styles)))
    policy = f"default-src 'none'; style-src '{_policy_hash(style)}'"
    if scripts:
        script = "\n".join(map(read_page_file, scripts))
        policy += f"; script-src '{_policy_hash(script)}'"
        body += f"<script>{script}</script>"
    frame = Template(read_page_file("frame.html"))
    return frame.substitute(title=html.escape(title), policy=policy, style=style, body=body)


def read_page_file(name: str) -> str:
    """Return the text of a file in `page/`."""
    return (files("evalkit.report") / "page" / name).read_text(encoding="utf-8")


def tag(selector: str, *children: str, **attributes: str | float | bool) -> Markup:
    """Make an element, as in `tag("details.card.small", "text", child, open=True)`.

    In an attribute's name, `_` stands for `-`. One that is False is left out.
    """
    name, *classes = selector.split(".")
    opening = [name, f'class="{" ".join(classes)}"'] if classes else [name]
    opening += [_attribute(key, value) for key, value in attributes.items() if value is not False]
    inner = "".join(child if isinstance(child, Markup) else _escaped(child) for child in children)
    return Markup(f"<{' '.join(opening)}>{inner}</{name}>")


def _attribute(name: str, value: str | float | bool) -> str:
    name = name.replace("_", "-")
    return name if value is True else f'{name}="{_escaped(str(value))}"'


def _escaped(text: str) -> str:
    return html.escape("\n".join(map(escape_controls, text.expandtabs(4).split("\n"))))


def _policy_hash(text: str) -> str:
    """Return the hash by which the Content-Security-Policy allows an inline style or script."""
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"

"""Where the program's values come from: its files, its code, its case, and the answers that it got."""

import json
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from evalkit.cassette.calls import Call, Headers, Request
from evalkit.cassette.secrets.fields import fields_in
from evalkit.cassette.secrets.names import Names, Secrecy, words_of
from evalkit.cassette.secrets.spellings import joined_texts, to_text
from evalkit.files import file_of
from evalkit.model import Json, Suite

CODE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rb", ".sh", ".java", ".rs", ".php")
STRUCTURED_SUFFIXES = (".json", ".toml", ".yaml", ".yml")
_CONFIG_SUFFIXES = (".ini", ".cfg", ".conf", ".toml", ".env", ".properties", ".pem", ".key", "netrc")
_DOCUMENT_SUFFIXES = (".md", ".mdx", ".rst", ".html", ".htm", ".csv", ".jsonl", ".ipynb")
_CONFIG_WORDS = {"config", "conf", "configuration", "settings", "secret", "secrets", "credentials"}
_KEY_FILE_WORDS = {"key", "keys", "apikey", "token", "tokens", "password", "auth", "env", "account"}

_MAX_OTHER_FILES = 100  # a program that opens more is reading a corpus
_MAX_FILE_BYTES = 2**16  # a larger file holds data, and not settings
_MAX_CODE_BYTES = 2**20
_LITERAL = r"""(["'])([^"'\n]{0,200})\1"""
_WORD = r"[^\W_]+"
_ESCAPE = r"\\[nrt]|%[0-9A-F]{2}"
_MAX_CHANCE_WORDS = 2  # a longer phrase is in no answer by chance


def is_config(path: Path) -> bool:
    """Say whether a file's name says that it holds settings or keys, and not data."""
    words = set(words_of(path.stem))
    if path.suffix in CODE_SUFFIXES:
        return not words.isdisjoint(_CONFIG_WORDS)
    if path.suffix in _DOCUMENT_SUFFIXES:
        return False
    is_in_config_folder = path.parent.name in _CONFIG_WORDS
    has_telling_word = not words.isdisjoint(_CONFIG_WORDS | _KEY_FILE_WORDS)
    return path.name.endswith(_CONFIG_SUFFIXES) or is_in_config_folder or has_telling_word


class Sources:
    """What a program has read, apart from variables and answers. Files are only read when they are needed."""

    def __init__(self, suite: Suite, is_installed: Callable[[str], bool]) -> None:
        self.case_input: Json = None
        self.started_a_program = bool(suite.command)
        self._suite = suite
        self._is_installed = is_installed
        self._ours = (*map(str, suite.cassette_folders), "/proc/", "/sys/", "/dev/", "/usr/", "/etc/ssl/")
        self._seen: set[str] = set()
        self._unread: deque[str] = deque()
        self._files: list[tuple[Path, str]] = []
        self._code_files: list[str] = []
        self._code: list[str] = []
        self._module_count = 0
        if suite.command:
            self._note_files_of_command()

    @property
    def may_be_unseen(self) -> bool:
        """Whether the program may have a value from a place that cannot be watched."""
        return self.started_a_program or "keyring" in sys.modules

    def note_file(self, path: str) -> None:
        """Hear that the program has opened a file."""
        if path not in self._seen and not path.endswith((".py", ".pyc")):  # modules are found otherwise
            self._seen.add(path)
            path = os.path.abspath(path)
            is_in_project = path.startswith(str(self._suite.root)) and not path.startswith(self._ours[0])
            if (is_in_project or not path.startswith(self._ours)) and not self._is_installed(path):
                self._unread.append(path)

    def files(self) -> list[tuple[Path, str]]:
        """Return each small file that the program has opened or imported, with its text, in that order."""
        if len(sys.modules) != self._module_count:
            self._note_modules()
        while self._unread:
            path = self._unread.popleft()
            is_wanted = len(self._files) < _MAX_OTHER_FILES or is_config(Path(path))
            text = _read(path, _MAX_FILE_BYTES) if is_wanted else ""
            if text:
                self._files.append((Path(path), text))
        return self._files

    def is_written_down(self, value: str) -> bool:
        """Say whether the project's code, its settings or the case spell a value out as a word of its own."""
        texts = [*self._code_texts(), *self._suite.env.values()]
        return self.is_in_case(value) or any(_has_word(text, value) for text in texts)

    def is_in_case(self, value: str) -> bool:
        """Say whether the case's input spells a value out."""
        return _has_word(json.dumps(self.case_input, ensure_ascii=False), value)

    def literals(self) -> set[str]:
        """Return the short texts that stand in quotes in the project's code."""
        return {text for code in self._code_texts() for _, text in re.findall(_LITERAL, code)}

    def _code_texts(self) -> list[str]:
        self.files()
        while self._code_files:
            self._code.append(_read(self._code_files.pop(), _MAX_CODE_BYTES))
        return self._code

    def _note_modules(self) -> None:
        for module in list(sys.modules.values())[self._module_count :]:
            file = file_of(module)
            if file and not self._is_installed(file):
                self._note_code(file)
        self._module_count = len(sys.modules)

    def _note_code(self, file: str) -> None:
        if is_config(Path(file)):
            self._unread.append(file)
        else:
            self._code_files.append(file)

    def _note_files_of_command(self) -> None:
        """What another program opens cannot be seen, so take the files where it most likely keeps things."""
        root = self._suite.root
        named = [root / word for word in self._suite.command or ()]
        for path in sorted({*named, *root.glob("*"), *root.glob("conf*/*"), *root.glob("src/*")}):
            if path.suffix in CODE_SUFFIXES:
                self._note_code(str(path))
            elif is_config(path):
                self.note_file(str(path))


class Answers:
    """The words that the engines' answers hold as data: not as echoes, and not in secret fields."""

    def __init__(self, calls: Sequence[Call], names: Names) -> None:
        self._calls = calls  # it may grow
        self._names = names
        self._first_by_word: dict[str, int] = {}
        self._indexed_count = 0

    def first_with(self, value: str) -> int | None:
        """Return the position of the call from which on the answers hold every word of a value."""
        self._index()
        positions = [self._first_by_word.get(word) for word in _words(value)]
        if not positions or None in positions:
            return None
        return max(position or 0 for position in positions)

    def hold(self, value: str) -> bool:
        """Say whether the answers hold a value as data."""
        return value.count(" ") < _MAX_CHANCE_WORDS and self.first_with(value) is not None

    def _index(self) -> None:
        for position in range(self._indexed_count, len(self._calls)):
            for word in self._words_of(self._calls[position]):
                self._first_by_word.setdefault(word, position)
            self._indexed_count = position + 1

    def _words_of(self, call: Call) -> set[str]:
        response, request = call.response, call.request
        if response is None:
            return set()
        body = to_text(response.body)
        words = _words("\n".join([_header_text(response.headers), body, *joined_texts(body)]))
        sent = fields_in(self._names, lambda fields: fields.request(request))
        received = fields_in(self._names, lambda fields: fields.response(response, request))
        secret_values = [field.value for field in received if field.secrecy >= Secrecy.YES]
        secret_values += [field.value for field in sent]
        return words - _words("\n".join([request_text(request), *secret_values]))


def request_text(request: Request) -> str:
    """Return all of a request as one text, to search in."""
    return f"{request.url}\n{_header_text(request.headers)}\n{to_text(request.body)}"


def _header_text(headers: Headers) -> str:
    return "\n".join(value for _, value in headers)


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", text))


def _words(text: str) -> set[str]:
    return set(re.findall(_WORD, re.sub(_ESCAPE, " ", text)))


def _read(path: str, max_bytes: int) -> str:
    """Return a file's text, or nothing if it is large, not text, or no ordinary file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and os.path.getsize(path) <= max_bytes:
            return Path(path).read_text(encoding="utf-8-sig")
    return ""

"""Where the program's values come from: its files, its code, its case, and other programs."""

import json
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from evalkit.cassette.secrets.constants import constants_in, uses_of
from evalkit.cassette.secrets.names import Names, words_of
from evalkit.cassette.secrets.stand_ins import fingerprint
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
_MAX_OUTPUTS = 100  # of child processes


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

    def __init__(self, suite: Suite, is_installed: Callable[[str], bool], is_format_1: bool) -> None:
        self.is_format_1 = is_format_1  # whose outputs were stored with the passwords of code and prose
        self.git_says: Callable[..., str] = lambda *_: ""  # takes a folder, and a command's words
        self.from_keyring: dict[str, str] = {}  # a credential → where it came from
        self.signing_keys: set[str] = set()  # of the HMACs that a live run has made
        self.case_input: Json = None
        self.started_a_program = bool(suite.command)
        self._suite = suite
        self._is_installed = is_installed
        self._constants: list[tuple[Path, str, str]] = []
        self._searched_count = 0
        self._ours = (*map(str, suite.cassette_folders), "/proc/", "/sys/", "/dev/", "/usr/", "/etc/ssl/")
        self._seen: set[str] = set()
        self._unread: deque[str] = deque()
        self._files: list[tuple[Path, str]] = []
        self._code_files: list[str] = []
        self._code: list[tuple[Path, str]] = []
        self._outputs: deque[tuple[Sequence[str], str]] = deque(maxlen=_MAX_OUTPUTS)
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

    def note_output(self, command: Sequence[str], text: str) -> None:
        """Hear what a child process has printed."""
        if len(text) <= _MAX_FILE_BYTES:
            self._outputs.append((command, text))

    def command_with(self, value: str) -> str | None:
        """Return a name for the command that printed a value, and for where in its output, if one did."""
        for command, text in list(self._outputs):
            if _has_word(text, value):
                # The other words are this machine's, or secrets.
                words = [word for word in map(os.path.basename, command) if self.is_written_down(word)]
                before = text[: text.index(value)]
                field = re.search(r"""([\w.-]+)["']?\s*[:=]\s*["']?$""", before[-80:])
                place = field[1] if field else str(before.count("\n"))
                return f"command_{fingerprint(' '.join([*words, place]))}"
        return None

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

    def in_git(self, path: Path) -> str:
        """Return git's version of a file, or nothing if it has none."""
        return self.git_says(path.parent, "show", f":./{path.name}")

    def has_read_own_file(self) -> bool:
        """Say whether the program has read settings or data that git lacks, or code that it ignores."""
        root = self._suite.root
        for path, text in self.files():
            may_hold_key = is_config(path) or path.is_relative_to(root) or len(text.split()) == 1
            if may_hold_key and self.in_git(path).split() != text.split():
                return True
        code = [str(path) for path, _ in self.code() if path.is_relative_to(root)]
        return bool(code and self.git_says(root, "check-ignore", "--", *code))

    def is_written_down(self, value: str) -> bool:
        """Say whether the project's code, its settings or the case spell a value out as a word of its own."""
        texts = [*(text for _, text in self.code()), *self._suite.env.values()]
        return self.is_in_case(value) or any(_has_word(text, value) for text in texts)

    def uses_in_code(self, word: str) -> set[bool]:
        """Return True if the code has a word where a password goes, and False if it has it elsewhere."""
        texts = [text for path, text in (*self.code(), *self.files()) if path.suffix in CODE_SUFFIXES]
        return {use for text in texts for use in uses_of(word, text)}

    def is_in_document(self, value: str) -> bool:
        """Say whether a file that holds no settings spells a value out."""
        return any(_has_word(text, value) for path, text in self.files() if not is_config(path))

    def is_in_case(self, value: str) -> bool:
        """Say whether the case's input spells a value out."""
        return _has_word(json.dumps(self.case_input, ensure_ascii=False), value)

    def literals(self) -> set[str]:
        """Return the short texts that stand in quotes in the project's code."""
        return {text for _, code in self.code() for _, text in re.findall(_LITERAL, code)}

    def code(self) -> list[tuple[Path, str]]:
        """Return each file of the project's code that is in use, with its text, but for its settings."""
        self.files()
        while self._code_files:
            file = self._code_files.pop()
            self._code.append((Path(file), _read(file, _MAX_CODE_BYTES)))
        return self._code

    def constants(self, names: Names) -> list[tuple[Path, str, str]]:
        """Return the file, the name and the value of each credential that the code spells out."""
        for path, text in [] if self.is_format_1 else self.code()[self._searched_count :]:
            self._searched_count += 1
            self._constants += [(path, *constant) for constant in constants_in(text, names)]
        return self._constants

    def take_code_from(self, other: "Sources", names: Names) -> None:
        """Begin with what another has found in the imported modules, so that they are searched only once."""
        self._constants = list(other.constants(names))
        self._code, self._files = list(other.code()), list(other.files())
        self._searched_count, self._module_count = other._searched_count, other._module_count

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


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", text))


def _read(path: str, max_bytes: int) -> str:
    """Return a file's text, or nothing if it is large, not text, or no ordinary file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and os.path.getsize(path) <= max_bytes:
            return Path(path).read_text(encoding="utf-8-sig")
    return ""

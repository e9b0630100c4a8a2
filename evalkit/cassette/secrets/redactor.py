"""What a worker process redacts with: it joins the rules, and knows which applies to which cassette."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cassette.calls import Call, Cassette, Match, Request
from evalkit.cassette.matching import Blur
from evalkit.cassette.secrets import odd_passwords
from evalkit.cassette.secrets.contraries import ROUNDS, contraries
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.mask import Masker
from evalkit.cassette.secrets.names import Format1Names, Names
from evalkit.cassette.secrets.sources import Sources
from evalkit.cassette.secrets.stand_ins import FINGERPRINT
from evalkit.cassette.secrets.uses import Uses
from evalkit.cassette.secrets.variables import FILE_PREFIX, Variables
from evalkit.model import Json, Suite

if TYPE_CHECKING:
    from evalkit.cassette.secrets.by_name import NameRedactor

Lesson = Callable[[Masker], object]


class Redactor:
    """Redacts for one suite, whose cassettes are of format `version`."""

    def __init__(self, suite: Suite, version: int, is_installed: Callable[[str], bool]) -> None:
        self.names = Names(suite.secrets, suite.not_secrets)
        self.sources = Sources(suite, is_installed, is_format_1=version == 1)
        self.masker = Masker(self.names, self.sources)
        self.is_format_1 = version == 1
        self.withheld: dict[str, str] = {}  # the secrets of a finished recording → their stand-ins
        self._suite = suite
        self._stored_names = (
            Format1Names(suite.secrets, suite.not_secrets) if self.is_format_1 else self.names
        )
        self._variables = Variables(self._stored_names, KnownSecrets())
        self._odd_stand_ins: set[str] = set()
        self._contraries: Mapping[str, str] = {}
        self.uses = Uses(self.masker, self._odd_stand_ins)
        self._uses_of_import: Uses | None = None
        self._lessons: list[Lesson] = []
        self._stand_ins_given: set[str] = set()
        for name, value in suite.env.items():
            self.keep_variable(name, value)
        for name in os.environ.keys() & suite.keep_env:
            self.keep_variable(name, os.environ[name])

    @property
    def secrets(self) -> dict[str, str]:
        """Every secret that is known, with its stand-in."""
        return self.masker.known.stand_ins | self.withheld

    def holds_secret(self, name: str, value: str) -> bool:
        """Say whether a variable holds a secret, going by its name and its value."""
        return self._variables.holds_secret(name, value)

    def keep_variable(self, name: str, value: str) -> bool:
        """Learn a variable that a replay has too. Return whether the project spells its secret out."""
        if not self.holds_secret(name, value):
            return False
        if self.is_format_1:
            self._for_stored_requests.variable(name, value)
        is_written_down = "://" not in value and name not in self._suite.keep_env
        is_written_down = is_written_down and self.sources.is_written_down(value)
        if is_written_down:
            self._teach(lambda masker: masker.learn_by_value(value, name))
        else:
            self._teach(lambda masker: masker.learn_variable(name, value))
        return is_written_down

    def new_masker(self, calls: Sequence[Call], *, is_replay: bool) -> Masker:
        """Return a masker that knows what the program has, and has seen none of its requests."""
        masker = Masker(self.names, self.sources)
        for lesson in self._lessons:
            lesson(masker)
        masker.begin(calls, is_replay=is_replay)
        return masker

    def begin_replay(self, cassette: Cassette, case_input: Json, sandbox: Path) -> dict[str, str]:
        """Start on a replay, and return the variables that it must set."""
        self.sources.case_input = case_input
        self.masker.begin(cassette.every_call, is_replay=True)
        self.uses = Uses(self.masker, self._odd_stand_ins, self._uses_of_import)
        self._uses_of_import = self._uses_of_import or self.uses
        self._stand_ins_given.update(cassette.secrets.values())
        variables = {}
        for name, stand_in in cassette.secrets.items():
            may_be_data = "." in stand_in and re.search(FINGERPRINT, stand_in)
            own = os.environ.get(name, stand_in)
            if may_be_data and own != stand_in and not self.holds_secret(name, own):  # so this value stays
                self.masker.learn_by_value(own, name)
            else:
                variables[name] = self._usable(name, stand_in, sandbox)
        return variables

    def with_contraries(self, cassette: Cassette, number: int) -> Cassette:
        """Return the cassette to replay in this round of contrary stand-ins. Round 0 has the usual ones."""
        if self._contraries:  # of an earlier case in this process
            self.masker.forget(self._contraries)
            self._contraries = {}
        if not number:
            return cassette
        found = contraries(cassette.every_call, self.names, ROUNDS[number - 1])
        self._contraries = found.as_known()
        self.masker.play(self._contraries)
        return cassette._replace(calls=tuple(map(found.in_call, cassette.calls)))

    def by_name(self, request: Request) -> Request:
        """Return a request as format 1 and `import` store it."""
        return self._for_stored_requests.request(request)

    def blur(self, cassette: Cassette) -> Blur | None:
        """Return what a matcher needs for a cassette whose requests were redacted by name, if it has any."""
        if not self.is_format_1 and all(call.match == "exact" for call in cassette.calls):
            return None
        from evalkit.cassette.secrets.by_name import blurred

        variables = frozenset(self._stand_ins_given)

        def blur(request: Request, match: Match) -> Request:
            return blurred(request, variables) if self.is_format_1 or match != "exact" else request

        return blur

    def message(self, text: str) -> str:
        """Return an error or a note without secrets."""
        redactor = self._for_display
        redactor.known.adopt({key: value for key, value in self.secrets.items() if key not in redactor.known})
        return redactor.message(text)

    def reveal(self, secrets: Mapping[str, str]) -> None:
        """Let a replay have these secrets of its recording, to find out whether it needs them."""
        self.masker.adopt(secrets)

    def _usable(self, name: str, stand_in: str, sandbox: Path) -> str:
        """Return a variable's value for a replay: with throw-away keys, and in a file if it came in one."""
        odd = dict(odd_passwords.passwords_in(stand_in))
        if odd:
            self.masker.play(odd)
            self._odd_stand_ins.update(odd.values())
            return stand_in
        value = self.masker.usable(stand_in)
        if not value.startswith(FILE_PREFIX):
            return value
        path = sandbox / f"{re.sub(r'[^A-Za-z0-9]', '_', name)}.json"
        path.write_text(value.removeprefix(FILE_PREFIX), encoding="utf-8")
        return str(path)

    def _teach(self, lesson: Lesson) -> None:
        self._lessons.append(lesson)
        lesson(self.masker)

    @cached_property
    def _for_display(self) -> "NameRedactor":
        from evalkit.cassette.secrets.by_name import for_display  # most replays show nothing

        return for_display(self._suite)

    @cached_property
    def _for_stored_requests(self) -> "NameRedactor":
        from evalkit.cassette.secrets.by_name import NameRedactor
        from evalkit.cassette.secrets.env_file import read_env_file

        redactor = NameRedactor(self._stored_names)
        for variables in (os.environ, read_env_file(self._suite.root / ".env")):
            for name, value in sorted(variables.items()):
                redactor.variable(name, value)
        return redactor

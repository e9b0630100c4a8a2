"""What `record` does with a live run's secrets while it has them. They stay in memory."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.leaks import Leak, LeakScanner, refuse
from evalkit.errors import EvalkitError
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Run, Suite
from evalkit.runner.protocol import Recording

_MAX_NAMES_TRIED = 8  # each takes a new worker


class LiveSecrets:
    """The secrets of one case's live run, each with its stand-in."""

    def __init__(self, suite: Suite, case: Case, recording: Recording, secrets: Mapping[str, str]) -> None:
        self._suite = suite
        self._case = case
        self._recording = recording
        self._secrets = secrets
        self._scanner = LeakScanner(suite, secrets)

    def leaks_in(self, cassette: Cassette) -> list[Leak]:
        """Return the secrets that are still in a cassette."""
        return self._scanner.in_cassette(cassette)

    def why_not_storable(self, cassette: Cassette, path: Path) -> str | None:
        """Say where a secret would stand in this cassette's file, if one would."""
        try:
            refuse(self.leaks_in(cassette), path)
        except EvalkitError as error:
            return str(error)
        return None

    def with_live_checks(self, cassette: Cassette, replayed: Run) -> Cassette:
        """Return the cassette with how the case's asserts went on the real output."""
        if not (self._case.asserts and self._secrets and replayed.has_output):
            return cassette._replace(live_checks={})
        from evalkit.grade.asserts.live_checks import note_live_checks  # most cases have no asserts
        from evalkit.grade.asserts.suite_asserts import Asserts

        live = drop_ignored(self._recording.plain_output, self._suite.ignore)
        run = replayed._replace(output=drop_ignored(replayed.output, self._suite.ignore))
        notes = note_live_checks(Asserts(self._suite), self._case, live, run, self._secrets)
        return cassette._replace(live_checks=notes)

    def needed_by_replay(self, replays_with: Callable[[Mapping[str, str]], bool]) -> tuple[str, ...]:
        """Return the names of the secrets without which a replay differs, if they are the cause of that."""
        by_name: dict[str, dict[str, str]] = defaultdict(dict)
        for secret, name in self._recording.withheld.items():
            by_name[name][secret] = self._secrets[secret]
        everything = {secret: self._secrets[secret] for secret in self._recording.withheld}
        if not everything or not replays_with(everything):
            return ()
        names = sorted(filter(None, by_name))
        if len(names) > 1:
            for name in names[:_MAX_NAMES_TRIED]:
                if replays_with(by_name[name]):
                    return (name,)
        return tuple(names)

"""What an import did: the records that `evalkit.import_files` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from evalkit.model import Suite

CassetteState: TypeAlias = Literal["written", "replaced", "unchanged"]


class ImportedCase(NamedTuple):
    """One case that has a cassette after the import."""

    case: str
    path: Path  # of the cassette
    state: CassetteState
    calls: int
    case_file: Path | None  # None where the suite has no such case yet
    stand_ins: tuple[str, ...]  # variables that get one at replay
    left_out: tuple[str, ...]  # calls that the file does not hold completely
    notes: tuple[str, ...]


class Refusal(NamedTuple):
    """Why a file, or one case of a file, was not imported."""

    message: str  # names the file and the cause
    details: tuple[str, ...] = ()  # lines to show under the message


@dataclass(slots=True)
class ImportResult:
    """The cases that were imported into a suite, and the files that were not."""

    suite: Suite
    cases: list[ImportedCase] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # each names its file and the cause
    settings: list[str] = field(default_factory=list)  # lines of TOML that the suite still needs
    refusals: list[Refusal] = field(default_factory=list)  # `refused` in parts, for a report to lay out

    @property
    def ok(self) -> bool:
        """Whether every file was imported."""
        return not self.refused

    def refuse(self, message: str, details: Sequence[str] = ()) -> None:
        """Note that a file was not imported."""
        self.refusals.append(Refusal(message, tuple(details)))
        self.refused.append("\n  ".join([message, *details]))

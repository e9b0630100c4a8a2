"""The errors that users see, and those that lead to them."""

TYPE_CHECKING = False  # `evalkit --help` imports this module, and `typing` would slow it down
if TYPE_CHECKING:
    from evalkit.model import Finding


class EvalkitError(Exception):
    """evalkit could not run (exit status 1). The message names the cause, and then what to do."""


class TargetImportError(EvalkitError):
    """The target raised while it was being imported."""

    findings: "tuple[Finding, ...]" = ()  # the notes on the calls that it had made by then


class ReadAtImport(EvalkitError):
    """The target's import uses or copies values that were to be set only after it."""

    names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, names: list[str]) -> "ReadAtImport":
        """Return the error for these dotted names."""
        error = cls(f"the import reads {', '.join(names)}")
        error.names = frozenset(names)
        return error


class CassetteMismatch(EvalkitError, AssertionError):
    """A block of a test made calls that its cassette does not cover."""


class InvalidValue(Exception):
    """A bad value, raised where its file and line are not known. The file's reader adds them."""

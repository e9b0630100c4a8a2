"""The errors that users see, and those that lead to them."""

TYPE_CHECKING = False  # `evalkit --help` imports this module, and `typing` would slow it down
if TYPE_CHECKING:
    from evalkit.model import Finding


class EvalkitError(Exception):
    """evalkit could not run (exit status 1). The message names the cause, and then what to do."""


class TargetImportError(EvalkitError):
    """The target raised while it was being imported."""

    findings: "tuple[Finding, ...]" = ()  # the notes on the calls that it had made by then


class InvalidValue(Exception):
    """A bad value, raised where its file and line are not known. The file's reader adds them."""

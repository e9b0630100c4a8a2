"""The one error that users see."""


class EvalkitError(Exception):
    """evalkit could not run (exit status 1). The message names the cause, then the mend."""


class InvalidValue(Exception):
    """A bad value, raised where its file and line are not known. The reader adds them."""

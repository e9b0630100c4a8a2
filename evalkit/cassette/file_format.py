"""The outline of a cassette's file, and the little that can be read from it without a YAML parser.

    format: evalkit-cassette/2
    import:     what happened while the target was imported, with the three sections below inside it
      calls_in: the file beside this one that has the import's calls, for all cases that share them
    secrets:    the secret variables that the target read
    engines:    the calls
    run:        what belongs to one run: the date, the seed, timings and races
    end: true

`writer` writes this and `reader` parses all of it. Here it is searched as bytes, because a command looks at
every cassette before it starts a case, and parsing them, or even importing a parser, would be slow.
"""

import re
from typing import NamedTuple

FORMAT = "evalkit-cassette/"
VERSION = 2
IMPORT_FILE = r"import@[0-9a-f]{12}\.yaml"  # named after its content; no case's file has an @

_VERSION_LINE = re.compile(rb"format: .?evalkit-cassette/(\d{1,9})")
# From the `import` key up to the next line that is not indented.
_STARTUP_SECTION = re.compile(rb"\nimport:.*?\n(?=[^ \r\n])", re.DOTALL)
# The first line of a case's own sections.
_OWN_SECTION = re.compile(r"\n(?:secrets|engines):")
# The date at the start of the `recorded` value, which may be in quotes.
_RECORDED_DAY = re.compile(rb"\n +recorded: .?(\d{4}-\d\d-\d\d)")


class Preview(NamedTuple):
    """The parts of a cassette that decide which cases can share one import of the target."""

    startup: bytes = b""  # the `import` section, not parsed; empty if there is none
    day: str = ""  # the day of recording, as YYYY-MM-DD; empty if it is unknown
    version: int = VERSION

    @property
    def has_startup_calls(self) -> bool:
        """Whether the target called an engine while it was being imported."""
        return b"request:" in self.startup or bool(self.import_file)

    @property
    def import_file(self) -> str:
        """The name of the file that has the import's calls, if there is one."""
        name = re.search(f"\n  calls_in: .?({IMPORT_FILE})".encode(), self.startup) if self.startup else None
        return name[1].decode() if name else ""


def without_case(text: str) -> str:
    """Return the text of a cassette that has only what comes before the case's own sections."""
    return _OWN_SECTION.split(text, 1)[0] + "\nengines: {}\nend: true\n"


def preview(data: bytes) -> Preview:
    """Find the `import` section and the day of recording in the bytes of a cassette."""
    startup = b""
    if b"\nimport:" in data:  # most have none, and this is quicker than the pattern
        section = _STARTUP_SECTION.search(data)
        if section:
            startup = section[0]

    run_start = max(data.rfind(b"\nrun:"), 0)  # the `import` section has a date of its own
    recorded = _RECORDED_DAY.search(data, run_start)
    day = recorded[1].decode() if recorded else ""
    version = _VERSION_LINE.search(data)
    return Preview(startup, day, int(version[1]) if version else VERSION)

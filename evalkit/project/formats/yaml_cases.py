"""Reads the records of a cases.yaml file."""

from pathlib import Path

from evalkit import schemas, yaml_reader
from evalkit.files import display_path, error_at, read_input
from evalkit.project.formats.case_records import Records, as_list, as_record, likely_field
from evalkit.text import did_you_mean, short_repr


def read_records(path: Path) -> Records:
    """Yield each record of the file, with its line."""
    return parse_records(read_input(path), path)


def parse_records(text: str, path: Path) -> Records:
    """Yield each record of a file's text, with its line. Any field that the schema lacks is refused."""
    known = schemas.load("cases")["items"]["properties"]
    document = yaml_reader.load(text, display_path(path), by_hand=True)
    line = 1
    for item in as_list(document or [], path):
        if isinstance(item, yaml_reader.Mapping):  # only a mapping knows its line
            line = item.line
        record = as_record(item, path, line)
        for name in record:
            if name not in known:
                advice = did_you_mean(likely_field(name) or name, known)
                raise error_at(path, line, f"unknown field {short_repr(name)}. {advice}")
        yield line, record

import pytest

from evalkit import yaml_reader
from evalkit.errors import EvalkitError, InvalidValue


def read_tagged(tag, value):
    if tag == "!bad":
        raise InvalidValue("a bad tag")
    return [tag, value]


DIALECT = yaml_reader.Dialect(read_unquoted=int, read_tagged=read_tagged, key_as_text=str, advice="Fix it.")


def test_without_a_dialect_everything_is_text():
    assert yaml_reader.load("{1: !!int 2, 3: !mine [true]}", "f") == {"1": "2", "3": ["true"]}


def test_a_dialect_reads_unquoted_scalars_tags_and_keys():
    document = yaml_reader.load("{1: 2, '3': '4', 5: &a !mine [6], 7: *a}", "f", dialect=DIALECT)
    assert document == {"1": 2, "3": "4", "5": ["!mine", [6]], "7": ["!mine", [6]]}


def test_a_dialects_error_has_its_line_and_advice():
    with pytest.raises(EvalkitError, match=r"^f:2: a bad tag\. Fix it\.$"):
        yaml_reader.load("- 1\n- !bad 2", "f", dialect=DIALECT)


@pytest.mark.parametrize("dialect", [yaml_reader.Dialect(), DIALECT])
def test_the_limit_on_depth_is_exact(dialect):
    deepest = "[" * yaml_reader.MAX_DEPTH + "]" * yaml_reader.MAX_DEPTH
    assert yaml_reader.load(deepest, "f", dialect=dialect)
    with pytest.raises(EvalkitError, match="levels deep"):
        yaml_reader.load(f"[{deepest}]", "f", dialect=dialect)

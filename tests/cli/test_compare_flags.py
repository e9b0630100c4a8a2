import pytest


@pytest.mark.parametrize(("flag", "value"), [("--shard", "1/4"), ("--shard-file", "shard.json")])
def test_compare_refuses_the_flags_of_a_shard(project, flag, value):
    done = project.evalkit("compare", "HEAD", flag, value, status=1)
    assert f"unrecognized arguments: {flag}" in done.stderr

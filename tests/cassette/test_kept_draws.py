import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cassette import kept_draws, refresh
from evalkit.cassette.calls import Cassette


@given(
    st.uuids(), st.text(), st.text(), st.sampled_from([str, lambda id: id.hex.upper(), lambda id: id.hex[:8]])
)
def test_an_id_is_found_however_it_is_spelt(made, before, after, spell):
    ids = {"uuid4#1": made.hex}
    assert kept_draws.ids_in_texts(ids, [before + spell(made) + after]) == ids


def test_ids_of_one_moment_are_told_apart():
    ids = {f"task#1/uuid7#{n}": f"0190aaaabbbb7000800000000000000{n}" for n in (1, 2)}
    assert list(kept_draws.ids_in_texts(ids, [str(uuid.UUID(ids["task#1/uuid7#2"]))])) == ["task#1/uuid7#2"]


@pytest.mark.parametrize(
    "old",
    [
        Cassette(failed_proof="the output differs"),
        Cassette(variables_set=("A",)),
        Cassette(variables_unset=("A",)),
        Cassette(version=1),
    ],
)
def test_a_cassette_that_says_something_else_is_not_unchanged(old):
    assert refresh.candidates(old, Cassette(seed=1), ()) == [Cassette(seed=1)]


def test_other_draws_alone_leave_a_cassette_unchanged():
    old = Cassette(seed=2, kept_draws={"uuid7 times": "5"}, latency_ms=3, plays="")
    assert refresh.candidates(old, Cassette(seed=1), ())[0] is old

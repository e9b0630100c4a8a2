"""Which edits may pick out one exact value."""

import pytest

from evalkit.runner.program_rules import rules_in

PROGRAM = """
import logging
STRICT = 0
IDS = [1, 2]
WEIGHT = 2
def is_vip(who):
    return STRICT and who in IDS
def rate(person, rates):
    "A docstring."
    return rates[person]
def run(user, friend):
    logging.info("started")
    score = user.age * WEIGHT
    key = user.id
    bonus = rate(friend, {})
    if is_vip(key):
        extra = 3
    word = friend.name
    place = TRIE.longest_prefix(word) * 4
    return score, extra, bonus
"""


@pytest.mark.parametrize(
    ("old", "new", "is_rule"),
    [
        ("STRICT = 0", "STRICT = 1", True),
        ("[1, 2]", "[1, 7]", True),
        ("user.id", "friend.id", True),
        ("rate(friend", "rate(user", True),
        ("extra = 3", "extra = 4", True),
        ("user.age *", "user.name.strip('Ada') *", True),
        ("user.age *", "IDS.count(user.age) *", True),
        ("user.age *", "TRIE.rank(user.age) *", True),
        ("user.age *", "max(user.ages, key=RANKS.get) *", True),
        ("friend.name", "user.name", True),
        ("(word) * 4", "(word) * 4.5", False),
        ("user.age *", "round(user.age) *", False),
        ("WEIGHT = 2", "WEIGHT = 3", False),
        ("A docstring", "Another", False),
        ("started", "begun", False),
        ("score, extra", "score + 0,  extra", False),
    ],
)
def test_an_edit_counts_if_it_has_a_text_or_a_part_in_a_decision(old, new, is_rule):
    assert old in PROGRAM
    before, after = (rules_in([code.encode()]) for code in (PROGRAM, PROGRAM.replace(old, new)))
    assert (before != after) == is_rule

"""What `evalkit import` prints for a query log: the sample, what became of it, and what to do next."""

from collections.abc import Iterator
from typing import get_args

from evalkit.files import display_path
from evalkit.interop.query_log.sample import Band
from evalkit.interop.query_log.store import StoredSample
from evalkit.text import count_of, escape_controls, shell_word

_NOTABLE_SHARE = 0.005


def render(stored: StoredSample) -> str:
    """Return the report."""
    return "\n".join(map(escape_controls, _lines(stored)))


def _lines(stored: StoredSample) -> Iterator[str]:
    drawn, searches, distinct = stored.sample
    yield f"Drew {len(drawn):,} of {distinct:,} different queries, which had {searches:,} searches."
    for band in get_args(Band):
        weights = [each.weight for each in drawn if each.band == band]
        if weights:
            cases = count_of(len(weights), "case")
            yield f"  {band:<5}  {cases:>11}  {sum(weights) / searches:4.0%} of the weight"

    done = [f"added {count_of(stored.added, 'case')}"] if stored.added else []
    if stored.updated:
        done.append(f"gave a weight or a tag to {stored.updated:,} that it had")
    if stored.retired:
        done.append(f"gave the weight 0 to {stored.retired:,} of an earlier sample")
    yield f"{display_path(stored.path)}: {', '.join(done) or 'it has this sample already'}."
    if stored.redacted:
        yield f"A secret was taken out of {count_of(stored.redacted, 'case')}."
    share = stored.other_weight / (stored.other_weight + searches)
    if share >= _NOTABLE_SHARE:
        yield f"The suite's other cases hold {share:.0%} of its weight. `weight: 0` leaves a case out."
    if stored.added:
        suite = shell_word(stored.suite.name)
        yield ""
        yield "Read the new cases, since they are what people typed. Then record and accept them:"
        yield f"  evalkit record {suite} --missing"
        yield f"  evalkit accept {suite}"

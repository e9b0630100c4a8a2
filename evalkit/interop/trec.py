"""Rankings as a TREC run, and labels as TREC qrels, so that other tools score them as evalkit does."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from evalkit.grade.ranking import label_keys, ranked_list
from evalkit.model import Case, Json, Suite
from evalkit.project.case_ids import unused

TAG = "evalkit"


def run(suite: Suite, outputs: Sequence[tuple[Case, Json]]) -> str:
    """A score counts down with the rank: scorers sort by it, and would reorder ties in the real one."""
    lines, queries = [], _words(case.id for case in suite.cases)
    for case, output in outputs:
        keys = label_keys(ranked_list(output, suite) or [], suite)
        words = _words(case.relevant or (), (key for key in keys if key is not None))
        taken = set(words.values())
        for rank, key in enumerate(keys, 1):
            # A repeated result, or one with no key, holds its rank and earns nothing.
            word = unused(f"(rank-{rank})", taken) if key is None else words[key]
            lines.append(f"{queries[case.id]} Q0 {word} {rank} {len(keys) - rank + 1} {TAG}\n")
    return "".join(lines)


def qrels(suite: Suite, cases: Sequence[Case]) -> str:
    lines, queries = [], _words(case.id for case in suite.cases)
    for case in cases:
        labels = case.relevant or {}
        lines += [f"{queries[case.id]} 0 {word} {labels[key]}\n" for key, word in _words(labels).items()]
    return "".join(lines)


def is_ours(text: str) -> bool:
    return all(re.fullmatch(rf"\S+ Q0 \S+ \d+ \d+ {TAG}", line) for line in text.splitlines())


def _words(*groups: Iterable[str]) -> dict[str, str]:
    """A different word for each text. One that is a word already stays, so a user's own qrels still fit.

    No group changes the words of an earlier one.
    """
    words: dict[str, str] = {}
    taken: set[str] = set()
    for group in groups:
        spelled = {text: _word(text) for text in group if text not in words}
        for text in sorted(spelled, key=lambda text: spelled[text] != text):
            words[text] = unused(spelled[text], taken)
            taken.add(words[text])
    return words


def _word(text: str) -> str:
    if text.isprintable() and " " not in text:
        return text or "%00"
    return "".join(
        char if char.isprintable() and char != " " else quote(char, errors="surrogatepass") for char in text
    )

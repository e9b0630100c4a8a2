"""Makes seeded edits of a program from its syntax tree. kinds.py has the kinds of edit."""

import ast
import copy
import difflib
import itertools
import random
import re
from typing import NamedTuple

from mutants.kinds import KINDS, is_docstring

# Addresses are never edited, since the program would then call something other than its engines.
ADDRESS = re.compile(r"127\.0\.0\.1|_URL\b|_PORTS?\b|base_url")


class Edit(NamedTuple):
    kind: str
    path: str
    before: str
    after: str

    def diff(self):
        lines = self.before.splitlines(), self.after.splitlines()
        return "\n".join(difflib.unified_diff(*lines, self.path, self.path, n=2, lineterm=""))


def seeded_edits(sources, seed):
    """Yield every edit of `sources` (path → code) once. Kinds take turns, so rare ones come early."""
    chance = random.Random(seed)
    trees = {path: ast.parse(code) for path, code in sources.items()}
    nodes = [(path, node) for path, tree in trees.items() for node in _editable(tree)]
    queues = []
    for make in KINDS:
        queue = [(make.__name__, path, node, new) for path, node in nodes for new in make(node)]
        chance.shuffle(queue)
        queues.append(queue)
    chance.shuffle(queues)

    before = {path: ast.unparse(tree) for path, tree in trees.items()}
    seen = set(before.values())
    for name, path, node, new in filter(None, itertools.chain(*itertools.zip_longest(*queues))):
        after = ast.unparse(ast.fix_missing_locations(_replaced(trees[path], node, new)))
        if after not in seen:
            seen.add(after)
            yield Edit(name, path, before[path], after)


def _replaced(tree, node, new):
    return copy.deepcopy(tree, memo={id(node): new})


def _editable(node):
    """Yield the node and all below it, apart from addresses, annotations and docstrings."""
    if isinstance(node, ast.Assign) and ADDRESS.search(ast.unparse(node)):
        return
    if is_docstring(node):
        return
    yield node
    left_alone = [getattr(node, "annotation", None), getattr(node, "returns", None)]
    for child in ast.iter_child_nodes(node):
        if child not in left_alone:
            yield from _editable(child)

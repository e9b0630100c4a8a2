"""Makes a case `stale` where an edit may have changed what it does with a secret that a replay lacks."""

import json

from evalkit.capture.mode import ReplayMode
from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.contraries import ROUNDS, contraries
from evalkit.cassette.secrets.names import Names
from evalkit.cassette.secrets.stand_ins import PLACEHOLDER
from evalkit.cassette.secrets.uses import ESCAPING, HIDDEN_VALUES, SIGNATURES, UNKNOWN
from evalkit.grade.ranking import drop_ignored
from evalkit.runner import program_files
from evalkit.runner.protocol import Outcome, Task
from evalkit.runner.slot import WorkerSlot

_CHANGES = {
    SIGNATURES: "a request is signed otherwise",
    ESCAPING: "a password with special characters is escaped otherwise",
}


def changed_value(cassette: Cassette, outcome: Outcome) -> str | None:
    """Say which secret of a file is in git and is not known to be the recorded one, if any."""
    for stand_in, digest in cassette.secret_uses.items():
        place = PLACEHOLDER.search(stand_in)
        if place and (outcome.secret_uses or {}).get(stand_in, digest) != digest:
            return f"{place[1]} is not the value that git had when this was recorded"
    return None


def why_unknown(slot: WorkerSlot, task: Task, outcome: Outcome, cassette: Cassette) -> str | None:
    """Say why the replay of an edited program may not be what a live run would give."""
    now = outcome.secret_uses or {}
    for kind, why in _CHANGES.items():
        digest = cassette.secret_uses.get(kind)
        if digest == UNKNOWN:
            return "a signature or a credential may rest on this machine's own secret, so it is not compared"
        if digest and digest != now.get(kind):
            return why
    if HIDDEN_VALUES not in cassette.secret_uses:
        return None
    if program_files.may_have_other_rules(cassette.program_files, slot.suite):
        return "a new text, rule or piece of data may pick out a value that `secrets` hides"
    if _content_matters(slot, task, outcome, cassette):
        return "the result depends on the content of a value that `secrets` hides"
    return None


def _content_matters(slot: WorkerSlot, task: Task, outcome: Outcome, cassette: Cassette) -> bool:
    """Replay with contrary stand-ins, and say whether anything but those differs."""
    suite, first = slot.suite, outcome.run
    names = Names(suite.secrets, suite.not_secrets)
    output = json.dumps(drop_ignored(first.output, suite.ignore))
    for number, given in enumerate(ROUNDS):
        in_import = contraries(cassette.startup.calls if cassette.startup else (), names, given)
        startup = task.startup + b"\n#%d" % number if any(in_import) else task.startup  # for another worker
        run = slot.run(task._replace(mode=ReplayMode(contraries=number + 1), startup=startup)).run
        expected = contraries(cassette.every_call, names, given).in_text(output)
        if run.error or run.stale or run.plays != first.plays or len(run.calls) != len(first.calls):
            return True
        if json.dumps(drop_ignored(run.output, suite.ignore)) != expected:
            return True
    return False

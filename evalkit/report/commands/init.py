"""What `evalkit init` prints: the files that it wrote, and the next steps."""

from evalkit.files import display_path
from evalkit.project.starter import Setup


def render(setup: Setup) -> str:
    """Return the text for the terminal, without a final line break."""
    lines = []
    for path in setup.created:
        lines.append(f"created   {display_path(path)}")
    for path in setup.extended:
        lines.append(f"added to  {display_path(path)}")
    if not lines:
        lines.append(f"The suite {setup.suite} is set up already.")
    for note in setup.notes:
        lines.append(f"note: {note}")
    lines += [
        "To read cassettes' changes in `git diff`: git config diff.evalkit.command 'evalkit diff --driver'",
        "",
        f"Put your queries in {display_path(setup.goldens)}/, then record them live and accept the results:",
        f"  evalkit record {setup.suite}",
        f"  evalkit accept {setup.suite}",
    ]
    return "\n".join(lines)

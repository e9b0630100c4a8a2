"""Makes cases of a query log."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from evalkit import files
from evalkit.api.import_files import suite_to_import_into
from evalkit.errors import EvalkitError
from evalkit.interop.query_log.layout import Columns
from evalkit.interop.query_log.reader import QueryLog
from evalkit.interop.query_log.sample import draw_sample
from evalkit.interop.query_log.store import StoredSample, store_sample

DEFAULT_SAMPLE = 200


def import_queries(
    paths: Sequence[Path | str],
    suite: str | None = None,
    *,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    query_column: str | None = None,
    count_column: str | None = None,
    force: bool = False,
    root: Path | str | None = None,
) -> StoredSample:
    """Draw `sample` queries from the logs, and add them to the suite with weights and tags.

    The logs count as one. A weight that a case has already is replaced only with `force`.
    """
    if isinstance(paths, str | Path):
        raise EvalkitError('paths is a list, as in import_queries(["queries.csv"], "search")')
    if type(sample) is not int or sample < 1:
        raise EvalkitError(f"the size of a sample is a whole number from 1 up, not {sample!r}")
    goldens = suite_to_import_into(root, suite).goldens
    columns = Columns(query_column, count_column)
    logs = [QueryLog(path, columns) for path in dict.fromkeys(Path(path).absolute() for path in paths)]
    drawn = draw_sample(chain.from_iterable(log.searches() for log in logs), sample, seed)
    if not drawn.searches:
        raise EvalkitError(f"{', '.join(files.display_path(log.path) for log in logs)}: there is no query.")
    with files.locked(goldens):
        # Loaded again, since another command may have added cases in the meantime.
        return store_sample(drawn, suite_to_import_into(root, suite), force=force)

"""`import --in-place`: makes the vcrpy cassettes of ordinary tests into ones that `use_cassette` plays."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.api.import_files import check_arguments
from evalkit.cassette import store
from evalkit.cassette.secrets.leaks import LeakScanner, refuse
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import display_path
from evalkit.interop.import_result import ImportedCase, ImportResult
from evalkit.interop.read_cases import read_recording
from evalkit.interop.to_cassette import to_cassette
from evalkit.project import lone_cassettes


def convert_cassettes(
    paths: Sequence[Path | str], *, keys: Sequence[str] = (), force: bool = False
) -> ImportResult:
    """Replace vcrpy's and cassetter's cassettes, or those under folders, with evalkit's.

    `keys` are secret variables that the tests read. A file that would lose a call is replaced only with
    `force`. One that cannot be converted is listed in `refused`, and the others are still converted.
    """
    check_arguments(paths, None, None, keys)
    result = ImportResult(lone_cassettes.suite_for(Path.cwd()))
    for given in (Path(path).absolute() for path in paths):
        found = (
            sorted(filter(_has_interactions, lone_cassettes.yaml_files(given))) if given.is_dir() else [given]
        )
        if not found:
            result.refuse(f"{display_path(given)}: it has no YAML cassette of vcrpy or cassetter.")
        for path in found:
            try:
                _convert(path, keys, force, result)
            except EvalkitError as error:
                result.refuse(str(error))
            except InvalidValue as problem:
                result.refuse(f"{display_path(path)}: {str(problem).rstrip('.')}.")
    return result


def _has_interactions(path: Path) -> bool:
    return not lone_cassettes.is_cassette(path) and b"\ninteractions:" in b"\n" + path.read_bytes()


def _convert(path: Path, keys: Sequence[str], force: bool, result: ImportResult) -> None:
    if path.is_file() and lone_cassettes.is_cassette(path):
        raise InvalidValue("it is an evalkit cassette already")
    suite = lone_cassettes.suite_for(path)
    cassette, notes, left_out, _ = to_cassette(read_recording(path, suite), suite, keys)
    if left_out and not force:
        result.refuse(
            f"{display_path(path)}: these calls would be lost. To accept that, add --force.", left_out
        )
        return
    refuse(LeakScanner(suite).in_cassette(cassette), path)
    store.save(path, cassette)
    stand_ins = tuple(cassette.secrets)
    result.cases.append(
        ImportedCase(path.stem, path, "replaced", len(cassette.calls), None, stand_ins, left_out, notes)
    )

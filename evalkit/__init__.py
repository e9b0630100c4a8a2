"""Record a pipeline's upstream calls, replay them offline, and gate on what changed."""

__version__ = "0.2.0"

# Operation → its module in `evalkit.api`. Loaded on first use, so that the command starts at once.
_OPERATIONS = {
    "record": "record",
    "replay": "replay",
    "check": "check",
    "watch": "watch",
    "accept": "accept",
    "wiki": "wiki",
    "judge": "judge",
    "judge_agreement": "agreement",
    "label": "label",
    "lint": "lint",
    "init": "init",
    "merge": "merge",
    "show": "show",
    "diff": "diff",
    "prune": "prune",
    "compare_revision": "compare",
    "compare_variants": "compare_variants",
    "ablate": "ablate",
    "tune": "tune",
    "import_cases": "import_cases",
    "import_files": "import_files",
    "import_queries": "import_queries",
    "convert_cassettes": "convert_cassettes",
    "export": "export",
    "use_cassette": "use_cassette",
}

# What a Python assert or a scorer is given.
_TYPES = ("CallSummary", "Case", "Message", "ModelCall", "ToolCall", "Usage")
_ERRORS = ("CassetteMismatch", "EvalkitError")

TYPE_CHECKING = False  # `evalkit --help` imports this module, and `typing` would slow it down
if TYPE_CHECKING:
    from evalkit.api.ablate import ablate as ablate
    from evalkit.api.accept import accept as accept
    from evalkit.api.agreement import judge_agreement as judge_agreement
    from evalkit.api.check import check as check
    from evalkit.api.compare import compare_revision as compare_revision
    from evalkit.api.compare_variants import compare_variants as compare_variants
    from evalkit.api.convert_cassettes import convert_cassettes as convert_cassettes
    from evalkit.api.diff import diff as diff
    from evalkit.api.export import export as export
    from evalkit.api.import_cases import import_cases as import_cases
    from evalkit.api.import_files import import_files as import_files
    from evalkit.api.import_queries import import_queries as import_queries
    from evalkit.api.init import init as init
    from evalkit.api.judge import judge as judge
    from evalkit.api.label import label as label
    from evalkit.api.lint import lint as lint
    from evalkit.api.merge import merge as merge
    from evalkit.api.prune import prune as prune
    from evalkit.api.record import record as record
    from evalkit.api.replay import replay as replay
    from evalkit.api.show import show as show
    from evalkit.api.tune import tune as tune
    from evalkit.api.use_cassette import use_cassette as use_cassette
    from evalkit.api.watch import watch as watch
    from evalkit.api.wiki import wiki as wiki
    from evalkit.errors import CassetteMismatch as CassetteMismatch
    from evalkit.errors import EvalkitError as EvalkitError
    from evalkit.model import CallSummary as CallSummary
    from evalkit.model import Case as Case
    from evalkit.model import Message as Message
    from evalkit.model import ModelCall as ModelCall
    from evalkit.model import ToolCall as ToolCall
    from evalkit.model import Usage as Usage
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    def __getattr__(name: str) -> object:
        """Import an operation, a type or an error, when it is first used."""
        from importlib import import_module

        if name in _ERRORS:
            return getattr(import_module("evalkit.errors"), name)
        if name in _TYPES:
            return getattr(import_module("evalkit.model"), name)
        if name in _OPERATIONS:
            return getattr(import_module(f"evalkit.api.{_OPERATIONS[name]}"), name)
        raise AttributeError(f"module 'evalkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    """List the operations too, although they may not be imported yet."""
    return sorted({*globals(), *_OPERATIONS, *_TYPES, *_ERRORS})

"""Make an evalkit project that runs the metasearch on Cranfield's queries."""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

from metasearch.engines import GRAMS, STEMS, TITLES
from metasearch.servers import page

SETTINGS = f"""\
[suites.cranfield]
target = "metasearch.pipeline:search"
python_path = [{json.dumps(str(Path(__file__).resolve().parent), ensure_ascii=False)}]

[suites.cranfield.engines]
stems = "{STEMS}"
titles = "{TITLES}"
grams = "{GRAMS}"

[suites.cranfield.tune]
"metasearch.pipeline.WEIGHTS.titles" = [0, 0.25, 0.5, 1, 2]
"metasearch.pipeline.WEIGHTS.grams" = [0, 0.35, 0.7, 1.4]
"metasearch.pipeline.RANK_OFFSET" = [1, 10, 60]
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with docs.jsonl, queries.jsonl and qrels.txt")
    parser.add_argument("folder", type=Path, help="where the project goes")
    args = parser.parse_args()
    try:
        judgments = (args.data / "qrels.txt").read_text().splitlines()
        queries = [json.loads(line) for line in (args.data / "queries.jsonl").read_bytes().splitlines()]
    except OSError as error:
        sys.exit(f"Cannot read the collection: {error}. docs/guides/examples.md says which files it needs.")

    relevant: dict[str, dict[str, int]] = defaultdict(dict)
    for query_id, _, document_id, grade in map(str.split, judgments):
        relevant[query_id][page(document_id)] = int(grade)
    cases = [{**query, "relevant": relevant[query["id"]]} for query in queries]

    goldens = args.folder / "goldens" / "cranfield"
    goldens.mkdir(parents=True, exist_ok=True)
    (goldens / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    (args.folder / "evalkit.toml").write_text(SETTINGS, encoding="utf-8")


if __name__ == "__main__":
    main()

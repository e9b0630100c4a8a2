import json

BASELINE = "harness/metrics/eval-baseline.json"
CONFIG = "harness/wikieval.config.yaml"
EVALS = "llmwiki/wiki/sources/evals"


def write_pages(project, folder=EVALS, **goldens):
    for name, front in goldens.items():
        lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in {"input": "q", **front}.items())
        project.write(f"{folder}/{name}.md", f"---\ntype: eval\n{lines}---\n\n## Origin\n\nA test.\n")


def write_outputs(project, **outputs):
    return project.write("outputs.json", json.dumps(outputs))

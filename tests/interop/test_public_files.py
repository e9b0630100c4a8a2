"""Real cassettes and HAR files replay through requests what an independent reading of them holds."""

import base64
import gzip
import json
import shutil

import yaml
from interop.sample_files import FETCH
from support.project import DATA, needs_data


class Loader(yaml.SafeLoader):
    """PyYAML's own reading, with Python's tags ignored."""


def untagged(loader, _, node):
    if isinstance(node, yaml.ScalarNode):
        return node.value
    construct = loader.construct_mapping if isinstance(node, yaml.MappingNode) else loader.construct_sequence
    return construct(node, deep=True)


Loader.add_multi_constructor("tag:yaml.org,2002:python/", untagged)


def raw(body):
    return body.encode() if isinstance(body, str) else body or b""


def from_vcr(path):
    document = yaml.load(path.read_text(encoding="utf-8"), Loader)
    for each in document["interactions"] if isinstance(document, dict) else document:
        request, response = each["request"], each["response"]
        url = request.get("uri") or "{protocol}://{host}:{port}{path}".format(**request)
        sent = json.dumps(request["parsed_body"]) if "parsed_body" in request else request["body"]
        if "parsed_body" in response:
            body = response["parsed_body"]
        else:
            body = raw(response["content"] if "content" in response else response["body"]["string"])
            body = gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body
        yield (
            request["method"],
            url,
            raw(sent),
            response.get("status_code") or response["status"]["code"],
            body,
        )


def from_har(path):
    for each in json.loads(path.read_bytes())["log"]["entries"]:
        request, content = each["request"], each["response"]["content"]
        body = (path.parent / content["_file"]).read_bytes() if "_file" in content else raw(content["text"])
        sent = raw(request.get("postData", {}).get("text"))
        yield request["method"], request["url"], sent, each["response"]["status"], body


@needs_data
def test_every_file_imports_and_replays_its_status_and_body(project):
    cassettes = sorted(path for path in (DATA / "vcr").rglob("*") if path.is_file())
    hars = sorted((DATA / "har").rglob("*.har"))
    assert (len(cassettes), len(hars)) == (59, 5)
    folder = shutil.copytree(DATA / "har" / "playwright", project.root / "in", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    expected, paths = {}, []
    for number, path in enumerate(cassettes + hars):
        name = f"{number}-{path.stem}"  # some share a stem
        paths.append(shutil.copyfile(path, folder / f"{name}{path.suffix}"))
        expected[name] = list((from_har if path in hars else from_vcr)(path))
    cases = [
        {
            "id": name,
            "input": {"calls": [[*call[:2], base64.b64encode(call[2]).decode(), {}] for call in calls]},
        }
        for name, calls in expected.items()
    ]
    project.pipeline(FETCH, cases)

    assert "left out" not in project.evalkit("import", *paths).stdout

    replayed, wrong = project.cases("replay"), []
    for name, calls in expected.items():
        assert not any(replayed[name]["calls"].values()), name
        for (*_, status, body), (seen, text) in zip(calls, replayed[name]["output"], strict=True):
            data = base64.b64decode(text)
            if (seen, data if isinstance(body, bytes) else json.loads(data)) != (status, body):
                wrong.append(name)
    assert not wrong

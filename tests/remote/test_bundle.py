"""What is sent to a cluster, what is kept from it, and when a worker refuses to run it."""

import gzip
import pickle
import subprocess
from pathlib import Path

import pytest

from evalkit.errors import EvalkitError
from evalkit.project import load
from evalkit.remote.bundle import pack, unpack
from evalkit.remote.secret_scan import SecretScan

KEY = "k9Qz7Lm2Xw4Rt8Vb"


def git(project, *args):
    subprocess.run(["git", *args], cwd=project.root, check=True)


def bundle_of(project):
    (suite,) = load(project.root)
    return pack(suite, SecretScan(suite))


def test_which_files_are_sent(project, monkeypatch):
    monkeypatch.setenv("ENGINE_API_KEY", KEY)
    project.pipeline("def run(query):\n    return query\n")
    project.write(".prompts/main.txt", "Be brief.")
    project.write(".gitignore", "local.py\n")
    git(project, "init", "-q")
    git(project, "add", ".")
    project.write("new.txt", "not yet added")
    project.write("cassettes/other/one.yaml", "goes with its case")
    for name in (".env", "local.py", "credentials.json", "deploy/server.pem"):
        project.write(name, f"KEY = '{KEY}'")
    (project.root / "link.txt").symlink_to(project.write("../outside.txt", KEY))
    bundle = bundle_of(project)
    tracked = {".gitignore", ".prompts/main.txt", "app.py", "evalkit.toml", "goldens/s/cases.yaml"}
    assert set(bundle.files) == {*tracked, "new.txt"}
    assert bundle.unsent_modules == ("local",)
    assert KEY.encode() not in pickle.dumps(bundle)


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("notes.txt", f"the key is {KEY}", r"notes.txt: it holds a secret \(ENGINE_API_KEY\)"),
        ("notes.txt", "from-dotenv-7Hq2", "OTHER_SECRET"),
        ("notes.txt", "ghp_" + "a1B2c3D4e5F6" * 3, "github-token"),
        ("evalkit.toml", '[suites.s]\ntarget = "app:run"\nallow = ["localhost:5432"]', "`allow` keeps"),
        ("evalkit.toml", '[suites.s]\ntarget = "deleted:run"', "no module 'deleted'"),
    ],
)
def test_what_is_refused_before_anything_is_sent(project, monkeypatch, name, text, why):
    monkeypatch.setenv("ENGINE_API_KEY", KEY)
    project.pipeline("def run(query):\n    return query\n")
    project.write(".env", 'export OTHER_SECRET="from-dotenv-7Hq2"')
    project.write(name, text)
    with pytest.raises(EvalkitError, match=why) as raised:
        bundle_of(project)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("secret", ["ab 7Hq2Lm9Xw4", "ab#7Hq2Lm9Xw4", "ab #7Hq2Lm9Xw4"])
@pytest.mark.parametrize("quote", ['"', "'"])
def test_a_quoted_value_in_an_env_file_is_kept_from_the_cluster(project, secret, quote):
    project.pipeline("def run(query):\n    return query\n")
    project.write(".env", f"DB_PASSWORD={quote}{secret}{quote}  # a comment\n")
    assert secret.encode() not in pickle.dumps(bundle_of(project))

    project.write("notes.txt", f"log in with {secret}")
    with pytest.raises(EvalkitError, match=r"notes.txt: it holds a secret \(DB_PASSWORD\)") as raised:
        bundle_of(project)
    assert secret not in str(raised.value)


def test_a_secret_in_an_archive_is_kept_from_the_cluster(project, monkeypatch):
    monkeypatch.setenv("ENGINE_API_KEY", KEY)
    project.pipeline("def run(query):\n    return query\n")
    (project.root / "log.gz").write_bytes(gzip.compress(f"the key is {KEY}\n".encode() * 9))
    with pytest.raises(EvalkitError, match=r"log.gz: it holds a secret \(ENGINE_API_KEY\)"):
        bundle_of(project)


def test_a_worker_with_other_code_refuses(project, tmp_path, monkeypatch):
    def install(name, version, source=None):
        project.write(f"../site/{name}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
        if source:
            origin = f'{{"url": "{Path(source).as_uri()}", "dir_info": {{"editable": true}}}}'
            project.write(f"../site/{name}.dist-info/direct_url.json", origin)
            project.write(f"../site/{name}.dist-info/RECORD", f"{name}.pth,,\n")
            project.write(f"../site/{name}.pth", f"{source}/src\n")

    project.pipeline("def run(query):\n    return query\n", settings='python_path = ["../shared"]')
    for name in ("../shared/helper.py", "../sibling/src/sibling.py", "src/own.py"):
        project.write(name, "WEIGHT = 1")
    install("ranker", "1.0")
    install("sibling", "1.0", tmp_path / "sibling")
    install("own", "1.0", project.root)
    monkeypatch.syspath_prepend(tmp_path / "site")
    bundle = bundle_of(project)
    suite = unpack(bundle, tmp_path / "there", tmp_path / "cassettes")
    assert suite.env["PYTHONPATH"].endswith(str(tmp_path / "there" / "src"))

    install("ranker", "2.0")
    for name in ("../shared/helper.py", "../sibling/src/sibling.py"):
        project.write(name, "WEIGHT = 2")
    bundle = bundle._replace(
        versions={**bundle.versions, "evalkit": "0.1.0 (edited)"}, unsent_modules=("yaml",)
    )
    with pytest.raises(EvalkitError) as raised:
        unpack(bundle, tmp_path / "again", tmp_path / "cassettes")
    for what in (
        "ranker is 2.0 there, and 1.0 here",
        "sibling is",
        "shared is",
        "evalkit is",
        "its own yaml",
    ):
        assert what in str(raised.value)

import json
import os
import shutil
import subprocess
import sysconfig

import pytest
from support.project import Project
from support.server import free_port

import evalkit
from evalkit.model import Execution

ONE = Execution(jobs=1)
# What setuptools leaves in an environment for `pip install -e`: a finder that maps a name to a folder.
EDITABLE = """
    import importlib.util, sys
    class Finder:
        def find_spec(name, path=None, target=None):
            return importlib.util.spec_from_file_location(name, {file!r}) if name == "mapped" else None
    sys.meta_path.append(Finder)
"""
EXTENSION = """
    int age(void) { return NUMBER; }
    #ifdef MODULE
    #include <Python.h>
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
    PyMODINIT_FUNC PyInit_fast(void) {
        PyObject *module = PyModule_Create(&definition);
        PyModule_AddIntConstant(module, "AGE", age());
        return module;
    }
    #else
    int main(void) { return age(); }
    #endif
"""


def compare(project, revision="HEAD", **options):
    return evalkit.compare_revision(revision, root=project.root, execution=ONE, **options)


def snapshot(root):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in root.rglob("*")}


def test_the_revision_is_reported_as_check_would_and_nothing_is_touched(project, git, cassette, tmp_path):
    cases = [{"id": "one", "input": "ab", "relevant": {"a": 1}}, {"id": "two", "input": "c"}]
    project.pipeline("def old(query): return list(query)", cases[:1])
    project.edit("evalkit.toml", "app:run", "app:old")
    project.write("goldens/s/baseline.json", "damaged, and not read")
    git.commit()
    (project.root / "app.py").unlink()
    project.pipeline("", cases, 'python_path = ["src"]')
    project.write("src/app.py", "def run(query): return list(query)[::-1]")
    cassette("one")
    cassette("two")
    git("add", "src")
    before = snapshot(project.root)
    files = [part for kind in ("markdown", "junit", "html") for part in (f"--{kind}", tmp_path / kind)]
    found = project.cases("compare", "main", *files, status=2)
    assert snapshot(project.root) == before
    assert (found["one"]["verdict"], found["two"]["verdict"]) == ("regressed", "same")
    assert found["one"]["causes"] == ["code"]
    for kind in "markdown", "junit", "html":
        assert "ndcg 1 → 0.6309" in (tmp_path / kind).read_text(encoding="utf-8")


def test_no_way_of_importing_reaches_the_working_tree(project, git, cassette, tmp_path, monkeypatch):
    root = project.root
    modules = {
        "on_path": "src/on_path.py",
        "space.inner": "src/space/inner.py",
        "mapped": "lib/mapped/__init__.py",
        "inserted": "extra/inserted.py",
        "absolute": "abs/absolute.py",
        "vendored": "vendor/vendored.py",
    }
    service = Project(root / "service")
    service.pipeline(
        f"""
        import importlib, sys
        sys.path.append({str(root / "extra")!r})
        import _version
        def run(_):
            return {{name: importlib.import_module(name).AGE for name in {list(modules)}}}
        """,
        settings=f"python_path = [{json.dumps(str(root / 'abs'))}, '../vendor']",
    )
    shutil.move(cassette("one").parents[1], service.root)
    project.write(".gitignore", "_version.py\n")
    project.write(".gitattributes", "src export-ignore\n")
    service.write("_version.py", "")
    for file in modules.values():
        project.write(file, "AGE = 'old'")
    git("init", cwd=root / "vendor")  # a submodule
    git.commit(root / "vendor")
    git.commit()
    for file in modules.values():
        project.write(file, "AGE = 'new'")
    site = Project(tmp_path / "site")
    site.write("sitecustomize.py", EDITABLE.format(file=str(root / modules["mapped"])))
    monkeypatch.setenv("PYTHONPATH", f"{root / 'src'}:{site.root}")
    report = compare(service)
    assert report.cases[0].before.output == dict.fromkeys(modules, "old")
    assert report.cases[0].output == dict.fromkeys(modules, "new")
    assert "_version.py, which git ignores" in report.suites[0].warnings[0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def run(_): return open({data!r}).read()", "opened today's .*data.txt by its full path"),
        ("import shop\ndef run(_): return shop.AGE", "site-packages.shop.*would run the same"),
    ],
)
def test_it_refuses_where_both_sides_would_see_today(
    project, git, cassette, tmp_path, monkeypatch, code, message
):
    project.pipeline(code.format(data=str(project.write("data.txt", "old"))))
    project.write("pyproject.toml", "")
    project.write("src/shop/__init__.py", "AGE = 'old'")
    cassette("one")
    git.commit()
    project.write("data.txt", "new")
    project.write("src/shop/__init__.py", "AGE = 'new'")
    monkeypatch.setenv("PYTHONPATH", str(shutil.copytree(project.root / "src", tmp_path / "site-packages")))
    with pytest.raises(evalkit.EvalkitError, match=message):
        compare(project)


def test_what_the_old_code_cannot_replay_fails_every_gate(project, git, cassette):
    code = """
        import contextlib, urllib.request
        def run(how):
            with contextlib.suppress(OSError):
                how == "calls" and urllib.request.urlopen({url!r})
            return 1 / (how != "raises")
    """
    url = f"http://127.0.0.1:{free_port()}/"
    project.pipeline(code.format(url=url), [{"id": how, "input": how} for how in ("calls", "raises")])
    cassette("calls")
    cassette("raises")
    git.commit()
    project.write("app.py", "def run(how): return 1.0")
    calls, raises = compare(project, gate="mean").cases
    assert (calls.verdict, calls.failed, raises.verdict, raises.failed) == ("stale", True, "error", True)
    assert calls.reasons[0].startswith("at HEAD") and "not recorded" in calls.reasons[0]
    assert raises.reasons[0].startswith("at HEAD: ZeroDivisionError") and '"HEAD:app.py"' in raises.run.error


def test_the_old_code_reads_ignored_files_but_does_not_write_to_them(project, git, cassette):
    code = """
        import pathlib
        def run(_):
            with open("state/index", "a") as file:
                file.write(" and old")
            pathlib.Path("state/new").touch()
            return pathlib.Path("state/index").read_text()
    """
    project.pipeline(code)
    project.write(".gitignore", "state/")
    project.write("state/index", "mine")
    cassette("one")
    git.commit()
    project.write("app.py", "def run(_): return ''")
    before = snapshot(project.root)
    assert compare(project).cases[0].before.output == "mine and old"
    assert snapshot(project.root) == before


def test_it_refuses_a_temporary_folder_in_the_repository(project, git, cassette):
    project.pipeline("def run(_): return 1")
    cassette("one")
    git.commit()
    (project.root / "temp").mkdir()
    done = project.evalkit("compare", "HEAD", status=1, env={"TMPDIR": str(project.root / "temp")})
    assert "Set TMPDIR to a folder outside" in done.stderr


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pytest.mark.parametrize(
    ("built", "use"),
    [
        ("fast.so", "__import__('fast').AGE"),
        pytest.param("../site-packages/fast.so", "__import__('fast').AGE", marks=pytest.mark.large),
        ("../elsewhere/fast.so", "ctypes.CDLL(os.environ['ELSEWHERE'] + '/fast.so').age()"),
        pytest.param("../elsewhere/fast", "subprocess.call(['fast'])", marks=pytest.mark.large),
        pytest.param("build/fast.so", "ctypes.CDLL('build/fast.so').age()", marks=pytest.mark.large),
        pytest.param("build/fast", "subprocess.call('build/fast 1', shell=True)", marks=pytest.mark.large),
        pytest.param(
            "fast.so", "bool(__import__('cffi').FFI().dlopen('./fast.so'))", marks=pytest.mark.large
        ),
    ],
)
@pytest.mark.parametrize("overlay", ["1", pytest.param("0", marks=pytest.mark.large)])
def test_it_refuses_todays_build_of_a_changed_source(project, git, monkeypatch, built, use, overlay):
    def build(age):
        source = project.write("fast.c", EXTENSION.replace("NUMBER", str(age)))
        options = ["-shared", "-fPIC", "-DMODULE"] if built.endswith(".so") else []
        project.write(built, "")
        headers = sysconfig.get_path("include")
        subprocess.run(["cc", *options, "-I", headers, source, "-o", project.root / built], check=True)

    installed = project.write("../site-packages/fast-1.dist-info/RECORD", "fast.so,,\n").parent
    (installed / "direct_url.json").write_text(json.dumps({"url": project.root.as_uri()}))
    monkeypatch.setenv("PYTHONPATH", str(installed.parent))
    monkeypatch.setenv("EVALKIT_OVERLAY", overlay)
    monkeypatch.setenv("ELSEWHERE", str(project.root.parent / "elsewhere"))
    monkeypatch.setenv("PATH", str(project.root.parent / "elsewhere"), prepend=os.pathsep)
    project.pipeline(f"import ctypes, os, subprocess\ndef run(_): return {use}")
    project.write(".gitignore", "*.so\nbuild/\n")
    build(1)
    project.evalkit("record")
    git.commit()
    assert compare(project).cases[0].verdict == "same"
    build(2)
    with pytest.raises(evalkit.EvalkitError, match=r"ran today's build, .*fast.*fast\.c has changed"):
        compare(project)


def test_a_changed_source_is_no_matter_where_only_others_compiled_code_runs(project, git, cassette):
    project.pipeline("""
        import sqlite3, subprocess, sys, yaml
        def run(_):
            return yaml.__with_libyaml__, subprocess.call(["true"]), subprocess.call([sys.executable, "-V"])
    """)
    project.write("tool.c", "old")
    cassette("one")
    git.commit()
    project.write("tool.c", "new")
    assert compare(project).cases[0].verdict == "same"


def test_a_command_gets_the_old_workspace_and_never_todays_build(project, git, cassette):
    project.write("evalkit.toml", '[suites.s]\ncommand = ["sh", "run.sh"]')
    project.write("goldens/s/cases.yaml", "- {id: one, input: q}")
    project.write("run.sh", "cat node_modules/@us/lib/age node_modules/theirs/age dist/age || true")
    project.write(".gitignore", "node_modules/\ndist/")
    project.write("packages/lib/age", "old,")
    project.write("node_modules/theirs/age", "installed,")
    project.write("dist/age", "built today")
    (project.root / "node_modules/@us").mkdir()
    (project.root / "node_modules/@us/lib").symlink_to("../../packages/lib")
    cassette("one")
    git.commit()
    project.write("packages/lib/age", "new,")
    (case,) = compare(project).cases
    assert (case.before.output, case.output) == ("old,installed,", "new,installed,built today")


def test_an_outputs_file_is_taken_from_the_revision(project, git):
    project.write("evalkit.toml", '[suites.s]\noutputs = "out.json"')
    project.write("goldens/s/cases.yaml", "- {id: one}")
    project.write("out.json", '{"one": "then"}')
    git.commit()
    project.write("out.json", '{"one": "now"}')
    (case,) = compare(project).cases
    assert (case.before.output, case.output, case.verdict) == ("then", "now", "changed")
    git("rm", "--cached", "out.json")
    project.write(".gitignore", "out.json")
    git.commit()
    with pytest.raises(evalkit.EvalkitError, match="git does not track"):
        compare(project)

"""Version managers still find their tools under a case's fresh HOME."""

from evalkit.runner import toolchains


def test_only_the_folders_that_exist_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    folders = {"RUSTUP_HOME": ".rustup", "MISE_DATA_DIR": "data/mise", "GOCACHE": ".cache/go-build"}
    for folder in folders.values():
        (tmp_path / folder).mkdir(parents=True)
    assert toolchains.locations(tmp_path) == {
        name: str(tmp_path / folder) for name, folder in folders.items()
    }

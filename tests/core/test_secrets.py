import pytest

from sluicegate.core import PolicyError, secrets
from sluicegate.core.secrets import find_secret, latest_secret, read_secret
from sluicegate.policies.loading import PolicyLoader
from sluicegate.policies.reloading import LivePolicies


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "secrets").mkdir()
    monkeypatch.setenv("SLUICEGATE_SECRETS_DIR", str(folder))
    monkeypatch.setattr(secrets, "FRESH_SECONDS", -1)
    monkeypatch.setattr(secrets, "_latest", {})
    return folder


@pytest.mark.parametrize("saved", [b"s3cret", b"s3cret\n", b"\xef\xbb\xbfs3cret\r\n\r\n", b" s3cret\t\n"])
def test_a_file_comes_before_the_environment(folder, monkeypatch, saved):
    monkeypatch.setenv("KEY", "from the environment")
    assert read_secret("KEY") == "from the environment"
    (folder / "KEY").write_bytes(saved)
    assert read_secret("KEY") == "s3cret"


@pytest.mark.parametrize("saved", [b"s3cret\nmore", "s3cret".encode("utf-16"), b"s3cret" * 20_000], ids=len)
def test_a_file_that_holds_something_else_is_named_and_not_quoted(folder, saved):
    (folder / "KEY").write_bytes(saved)
    with pytest.raises(PolicyError, match="KEY: expected the secret alone") as error:
        read_secret("KEY")
    assert "s3cret" not in str(error.value)


def test_a_missing_secret_names_both_places(folder):
    assert find_secret("ABSENT") is None
    with pytest.raises(PolicyError, match=r"variable ABSENT .*secrets/ABSENT"):
        read_secret("ABSENT")


def test_the_last_value_outlasts_a_gap_in_a_rotation(folder):
    (folder / "KEY").write_text("old")
    assert read_secret("KEY") == "old"
    (folder / "KEY").write_text("")
    assert latest_secret("KEY") == "old"
    (folder / "KEY").write_text("new")
    assert latest_secret("KEY") == "new"


def test_a_tenants_key_follows_its_file(folder, tmp_path):
    def accepted():
        for _ in range(2):
            live.poll(lambda policies: None)
        return [key for key in ("old", "newer") if live.current.authenticate(key)]

    (tmp_path / "p.yaml").write_text("upstream: {url: 'http://127.0.0.1:1'}\ntenants: {a: {key_env: A_KEY}}")
    (folder / "A_KEY").write_text("old")
    live = LivePolicies(PolicyLoader(tmp_path / "p.yaml", serving=True))
    assert accepted() == ["old"]
    (folder / "A_KEY").write_text("newer")
    assert accepted() == ["newer"]
    (folder / "A_KEY").unlink()
    assert accepted() == []

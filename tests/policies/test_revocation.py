import shutil

import pytest

from sluicegate.core import PolicyError
from sluicegate.policies.loading import PolicyLoader
from sluicegate.policies.reloading import LivePolicies
from sluicegate.policies.tenants import key_digest

UPSTREAM = "upstream: {url: 'http://127.0.0.1:9/v1'}\n"
A, B = f"key_sha256: {key_digest('a')}", "key_env: B_KEY"
BOTH = f"tenants: {{a: {{{A}}}, b: {{{B}}}}}"


class Served:
    def __init__(self, folder, text):
        self.path = folder / "p.yaml"
        self.path.write_text(text)
        self.live = LivePolicies(PolicyLoader(self.path, serving=True))

    def admitted(self, prepare=lambda policies: None):
        """Which of the keys a, b and ? get in once changes have been noticed."""
        for _ in range(2):
            self.live.poll(prepare)
        return "".join(key for key in "ab?" if self.live.current.authenticate(key))


@pytest.fixture(autouse=True)
def key_of_b(monkeypatch):
    monkeypatch.setenv("B_KEY", "b")


@pytest.fixture
def teams(tmp_path):
    (tmp_path / "teams").mkdir()
    (tmp_path / "teams/a.yaml").write_text(A)
    (tmp_path / "teams/b.yaml").write_text(B)
    return tmp_path / "teams"


@pytest.mark.parametrize(
    ("edited", "admitted"),
    [
        (UPSTREAM + "tenants:", ""),
        (UPSTREAM + "tenants: {}", ""),
        (UPSTREAM + "tenants: []", ""),
        (UPSTREAM, ""),
        ("defaults: {mode: log}", ""),
        ("# tenants: {}", ""),
        (UPSTREAM + f"tenants: {{b: {{{B}}}}}", "b"),
        (UPSTREAM + f"tenants: {{a: , b: {{{B}}}}}", "b"),
        # These do not load.
        (UPSTREAM + f"tenants: {{a: {{key_sha256: }}, b: {{{B}}}}}", "b"),
        (UPSTREAM + f"tenants: {{a: {{{A}}}, b: {{key_env: UNSET_KEY}}}}", "a"),
        (UPSTREAM + f"tenants: {{b: {{{B}, mdoe: log}}}}", "b"),
        # Nor do these, which remove no key for certain.
        (UPSTREAM + BOTH + "\ndefaults: {mdoe: log}", "ab"),
        (UPSTREAM + BOTH.replace("tenants", "tenant"), "ab"),
        (UPSTREAM + BOTH[:20], "ab"),
        ("", "ab"),
    ],
)
def test_an_edit_revokes_the_keys_that_it_removes_and_admits_no_stranger(tmp_path, edited, admitted):
    served = Served(tmp_path, UPSTREAM + BOTH)
    served.path.write_text(edited)
    assert served.admitted() == admitted
    served.path.write_text(UPSTREAM + BOTH)
    assert served.admitted() == "ab"


def test_removing_the_key_of_the_defaults_closes_the_proxy_until_a_restart(tmp_path):
    served = Served(tmp_path, UPSTREAM + f"defaults: {{{A}}}")
    for text in (UPSTREAM, UPSTREAM + "defaults: {mode: log}"):
        served.path.write_text(text)
        assert served.admitted() == ""
    assert Served(tmp_path, UPSTREAM).admitted() == "ab?"


def test_an_empty_list_of_tenants_admits_nobody_after_a_restart_too(tmp_path):
    assert Served(tmp_path, UPSTREAM + "tenants:").admitted() == ""


@pytest.mark.parametrize("tenants", ["teams", "{a: teams/a.yaml, b: teams/b.yaml}"])
def test_deleting_or_emptying_a_tenants_file_revokes_it(tmp_path, teams, tenants):
    served = Served(tmp_path, UPSTREAM + f"tenants: {tenants}")
    (teams / "a.yaml").unlink()
    assert served.admitted() == "b"
    (teams / "b.yaml").write_text("")
    assert served.admitted() == ""
    (teams / "b.yaml").unlink()
    assert served.admitted() == ""
    (teams / "a.yaml").write_text(A)
    (teams / "b.yaml").write_text(B)
    assert served.admitted() == "ab"


def test_deleting_the_folder_revokes_everyone(tmp_path, teams):
    served = Served(tmp_path, UPSTREAM + "tenants: teams")
    shutil.rmtree(teams)
    assert served.admitted() == ""


def test_one_tenants_broken_file_keeps_its_key_and_delays_no_other_revocation(tmp_path, teams):
    served = Served(tmp_path, UPSTREAM + "tenants: teams")
    (teams / "a.yaml").write_text("key_sha256: [")
    assert served.admitted() == "ab"
    (teams / "b.yaml").write_text("mode: log")
    assert served.admitted() == "a"


def test_a_key_is_revoked_though_the_new_policy_cannot_be_prepared(tmp_path):
    def refuse(policies):
        raise PolicyError("no such model")

    served = Served(tmp_path, UPSTREAM + BOTH)
    served.path.write_text(UPSTREAM + f"tenants: {{b: {{{B}}}}}")
    assert served.admitted(refuse) == "b"

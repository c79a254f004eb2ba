"""Turning sign-in on, and what stops the start."""

import subprocess
import sys

import pytest

from ninefold.agents.config import read_config
from ninefold.errors import SetupError
from ninefold.settings import read_settings
from ninefold.testing import Sandbox, ScriptedModel
from tests.docs.pages import blocks
from tests.support.client import problem
from tests.support.configs import write_config
from tests.support.marks import on_one_database
from tests.support.openid import Person, options

pytestmark = on_one_database


def write(folder, old="", new=""):
    """The guide's section, with one change."""
    [section] = blocks("docs/console.md", "toml")
    write_config(folder, "http://127.0.0.1:9", toolsets=section.replace(old, new))
    return folder / "ninefold.toml"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("https://login", "http://login", "sign_in.issuer: must begin with https://"),
        ("https://login", "http://127.0.0.1", "sign_in.issuer: must begin with https://"),
        (".com", ".com/.well-known/openid-configuration", "sign_in.issuer: must be the issuer itself"),
        ('"staff"', '"admin"', "sign_in.grants.0.role: Input should be 'viewer', 'staff' or 'owner'"),
        ('["*"]', "[]", "sign_in.grants.0.tenants"),
        ("client_secret_env", "client_secret", "sign_in.client_secret: unknown key"),
    ],
)
def test_a_fault_in_the_section_is_named(tmp_path, old, new, said):
    with pytest.raises(SetupError, match=said):
        read_config(write(tmp_path, old, new))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"settings": {}}, "set NINEFOLD_PUBLIC_URL"),
        (
            {"settings": {"public_url": "http://support.example.com"}},
            "NINEFOLD_PUBLIC_URL must begin with https",
        ),
        ({"environment": {}}, "sign_in.client_secret_env: the environment variable OIDC_SECRET is not set"),
    ],
)
def test_a_fault_in_the_environment_stops_the_start(serve, provider, change, said):
    with pytest.raises(SetupError, match=said):
        serve(**options(provider.url) | change)


@pytest.mark.parametrize(
    "url", ["a.example.com", "https://a@b.com", "https://a.com?b", "https://a.com:99999"]
)
def test_the_public_url_is_an_address(monkeypatch, url):
    monkeypatch.setenv("NINEFOLD_PUBLIC_URL", url)
    with pytest.raises(SetupError, match=r"NINEFOLD_PUBLIC_URL: .*must be an address"):
        read_settings()


def test_it_is_off_until_it_is_configured(serve):
    nobody = Person(serve().url)

    assert nobody.read("/sign-in") == {"provider": None, "console_url": None}
    problem(nobody.post("/sign-in/begin", json={}), 404, "sign_in_off")
    problem(nobody.get("/me"), 401, "unauthorized")


def test_a_sandbox_needs_nothing_for_it(tmp_path):
    with Sandbox(write(tmp_path), model=ScriptedModel("Hello.")) as sandbox:
        assert sandbox.chat().send("Hi").reply == "Hello."


@pytest.mark.slow
def test_its_libraries_are_not_imported_before():
    code = "import sys, ninefold.asgi; sys.exit(bool({'authlib', 'joserfc'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

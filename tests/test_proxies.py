"""Outgoing traffic honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY."""

import json
import os
import sys

import pytest

from ninefold import outbound
from tests.support.certificates import certify
from tests.support.client import Client, eventually, outcomes
from tests.support.configs import write_config
from tests.support.loopback import Loopback, Raw
from tests.support.model import call, calls
from tests.support.ports import free_port
from tests.support.processes import ninefold
from tests.support.receiver import secret
from tests.support.web_proxy import WebProxy
from tests.tools import bare_mcp
from tests.tools.samples import BILLING, REFUND

PAY = call("pay", {"amount": 5})


@pytest.fixture(autouse=True)
def no_proxy_of_the_developers(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxy(stack):
    stack.callback((started := WebProxy()).close)
    return started


@pytest.fixture
def certificate(tmp_path):
    """The certificate of 127.0.0.1, which is its own authority. Its key is beside it."""
    certify(tmp_path, "loopback")
    return tmp_path / "loopback.crt"


@pytest.fixture
def server(stack, certificate):
    def start(scheme, answer=lambda _: Raw(200, {"status": "fine"})):
        def record(request):
            started.headers.append(request.headers)
            return answer(request)

        stack.callback((started := Loopback(record)).close)
        started.headers = []
        if scheme == "https":
            started.use_tls(certificate)
        return started

    return start


def toolsets(billing, mcp):
    return f"""
        [toolsets.billing]
        openapi = "{BILLING}"
        base_url = "{billing.url}"
        operations = ["refundInvoice"]
        bind = {{ customer_id = "tenant" }}
        tools.refundInvoice.backoff = 0.001
        [toolsets.bare]
        mcp = "{mcp.url}"
        operations = ["pay"]
        shared = true
    """


@pytest.mark.parametrize(("scheme", "variable"), [("http", "http_proxy"), ("https", "HTTPS_PROXY")])
def test_all_traffic_goes_through_the_proxy(
    spawn, model, proxy, server, certificate, tmp_path, scheme, variable
):
    provider, mcp = server(scheme, model._answer), server(scheme, bare_mcp.over_http)
    billing, receiver, traces = server(scheme), server(scheme), server(scheme)
    hook = f'[webhooks.backend]\nurl = "{receiver.url}"\nsecret_env = "HOOK"\n'
    write_config(tmp_path, provider.url, toolsets=toolsets(billing, mcp) + hook)
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login someone password their-own")
    variables = {
        variable: proxy.url,
        "SSL_CERT_FILE": certificate,
        "HOOK": secret("shared"),
        "HOME": tmp_path,
    }
    variables |= {"OTEL_EXPORTER_OTLP_ENDPOINT": traces.url, "REQUESTS_CA_BUNDLE": certificate}
    variables |= {"OTEL_BSP_SCHEDULE_DELAY": 50, "MISTRAL_API_KEY": "key"}
    process = spawn(fresh=True, **variables).ready()
    api = Client(process.url).tenant("acme")
    model.will(calls(REFUND, PAY))

    run = api.ask()
    assert outcomes(run) == ["ok", "ok"]
    api.staff(run)

    eventually(lambda: receiver.headers)
    eventually(lambda: traces.headers)
    for each in (provider, mcp, billing, receiver, traces):
        assert proxy.carried(each.url) & {"CONNECT" if scheme == "https" else "POST", "PUT"}
        assert not any("proxy-authorization" in headers for headers in each.headers)
    assert not any(
        "authorization" in headers for each in (mcp, billing, receiver) for headers in each.headers
    )


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_write_that_the_proxy_turns_away_was_never_sent(
    spawn, model, proxy, server, certificate, tmp_path, scheme
):
    billing, mcp = server(scheme), server("http", bare_mcp.over_http)
    write_config(tmp_path, model.url, toolsets=toolsets(billing, mcp))
    direct = ",".join(each.url.removeprefix("http://") for each in (model, mcp))
    wrong = proxy.url.replace("me:", "you:")
    variables = {"HTTP_PROXY": wrong, "https_proxy": wrong, "no_proxy": direct, "SSL_CERT_FILE": certificate}
    process = spawn(fresh=True, MISTRAL_API_KEY="key", **variables).ready()
    model.will(calls(REFUND, PAY))
    assert outcomes(Client(process.url).tenant("acme").ask()) == ["service_unavailable", "ok"]
    assert (billing.headers, "of-the-proxy" in process.output) == ([], False)


def test_the_commands_use_the_proxy(spawn, model, proxy, tmp_path):
    write_config(tmp_path, model.url)
    process = spawn(MISTRAL_API_KEY="key").ready()
    key = Client(process.url).tenant("acme").key
    ninefold("chat", "--url", process.url, "--key", key, stdin="Hi\n", cwd=tmp_path, HTTP_PROXY=proxy.url)
    assert "POST" in proxy.carried(process.url)
    chat = ("chat", "--url", process.url, "--key", key)
    exempt = {"HTTP_PROXY": "socks5://127.0.0.1:9", "NO_PROXY": "127.0.0.1,fd00::/8"}
    assert "Done." in ninefold(*chat, stdin="Hi\n", cwd=tmp_path, **exempt).stdout
    said = ninefold(*chat, stdin="Hi\n", cwd=tmp_path, HTTP_PROXY="http://me:hidden/too@127.0.0.1:9").stderr
    assert ("HTTP_PROXY must be" in said, "hidden" in said) == (True, False)
    model.requests.clear()
    proxy.seen.clear()
    ninefold("doctor", cwd=tmp_path, HTTP_PROXY=proxy.url, MISTRAL_API_KEY="key")
    assert [method for method, _ in proxy.seen].count("POST") == len(model.requests) > 0
    assert "GET" in proxy.carried(model.url)  # Only Mistral's SDK reads the model's card.


def test_an_mcp_command_is_told_of_the_proxy(spawn, model, tmp_path):
    script = "import json, os, runpy, sys; open('seen', 'w').write(json.dumps(dict(os.environ)));"
    script += "runpy.run_path(sys.argv[1], run_name='__main__')"
    command = json.dumps([sys.executable, "-c", script, bare_mcp.__file__])
    write_config(
        tmp_path, model.url, toolsets=f'[toolsets.bare]\nmcp = {command}\noperations = ["pay"]\nshared = true'
    )
    spawn(HTTPS_PROXY="http://127.0.0.1:1", no_proxy=".corp", MISTRAL_API_KEY="key").ready()
    seen = json.loads((tmp_path / "seen").read_text())
    assert {name: value for name, value in seen.items() if "proxy" in name.lower()} == {
        "HTTPS_PROXY": "http://127.0.0.1:1",
        "https_proxy": "http://127.0.0.1:1",
        "NO_PROXY": ".corp",
        "no_proxy": ".corp",
    }
    assert "MISTRAL_API_KEY" not in seen


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("example.com", "EXAMPLE.com a.b.example.com:8443 example.com.", "notexample.com example.com.net"),
        (" .Corp , *.test", "a.corp corp a.test", "acorp 127.0.0.1 localhost"),
        ("api.corp:8443,other.corp:443", "api.corp:8443 other.corp", "api.corp other.corp:1"),
        ("10.0.0.0/8,0.0.1,192.168.0.1:1", "10.2.3.4 192.168.0.1:1", "11.0.0.1 192.168.0.1 10.example.com"),
        ("::1,[::2]:8443,fd00::/8", "[::1] [::2]:8443 [fd00::5]", "[::2] 10.0.0.1"),
        ("a,*", "example.com 10.0.0.1", ""),
        (",[,a:b,/", "", "example.com"),
    ],
)
def test_no_proxy_names_domains_ports_and_networks(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "http://ignored:1")
    monkeypatch.setenv("https_proxy", "proxy:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    expected = dict.fromkeys(direct.split()) | dict.fromkeys(proxied.split(), "http://proxy:3128")
    assert {host: outbound.proxy_for(f"https://{host}/v1") for host in expected} == expected
    assert outbound.proxy_for("http://example.com") is None


def test_a_proxy_that_cannot_be_used_is_not_passed_by(spawn, model, tmp_path):
    write_config(tmp_path, model.url)
    variables = {"MISTRAL_API_KEY": "key", "NINEFOLD_LOG_CONTENT": "true"}
    process = spawn(HTTP_PROXY="socks5://me:of-the-proxy@127.0.0.1:1", **variables).ready()
    Client(process.url).tenant("acme").start()
    eventually(lambda: "HTTP_PROXY must be an http:// or https:// URL" in process.output)
    assert (model.requests, "of-the-proxy" in process.output) == ([], False)


def test_the_demo_reaches_its_scripted_model_although_a_proxy_is_set(start_demo):
    demo = start_demo(HTTP_PROXY=f"http://127.0.0.1:{free_port()}", no_proxy="example.com")
    assert demo.acme.ask("Is T1001 paid?")["status"] == "completed"

"""A client of a running service, with the few moves that most tests make."""

import json
import threading
import time

import httpx
from prometheus_client.parser import text_string_to_metric_families

from ninefold.service.answers import as_json
from tests.support.model import user

ADMIN_KEY = "the-admin-key-of-the-tests"
TOKEN_SECRET = "a-token-secret-of-at-least-32-characters"
STREAM = {"Accept": "text/event-stream"}
ASYNC = {"Prefer": "respond-async"}


def eventually(look, seconds=20):
    """Polls until `look` gives something true, and gives that."""
    end = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.03)
    return found


def read_events(lines):
    """(name, data, id) for each event of a stream."""
    fields = {}
    for line in lines:
        if line and not line.startswith(":"):
            name, _, value = line.partition(": ")
            fields[name] = value
        elif fields:
            yield fields.get("event"), json.loads(fields["data"]), fields.get("id")
            fields = {}


def events_of(response):
    assert response.status_code == 200, response.text
    return list(read_events(response.text.split("\n")))


class Follower:
    """Reads a conversation's stream with `follow=true` in a thread, which ends with the server."""

    def __init__(self, client, run, after=None):
        self.events, self.has_ended, self._is_open = [], False, False
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        threading.Thread(
            target=self._read, args=[client.using(client.key), run, headers], daemon=True
        ).start()
        eventually(lambda: self._is_open)

    def _read(self, client, run, headers):
        def lines(response):
            for line in response.iter_lines():
                self._is_open = self._is_open or line.startswith(":")
                yield line

        with client.stream("GET", at(run, "/events?follow=true"), headers=headers) as response:
            for event in read_events(lines(response)):
                self.events.append(event)
        self.has_ended = True

    @property
    def logged(self):
        """The names of the events that have an id. A message is given as "author: text"."""
        return [
            f"{data['author']}: {data['content']}" if name == "message" else name
            for name, data, event_id in self.events
            if event_id
        ]


class Client(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)
        self.url, self.key = url, key

    def build_request(self, *arguments, **options):
        if (body := options.pop("json", None)) is not None:  # httpx cannot encode a lone surrogate
            options["content"] = json.dumps(body)
        return super().build_request(*arguments, **options)

    def using(self, key):
        return Client(self.url, key)

    def tenant(self, name, **profile):
        """Puts a tenant, and gives a client with a new key of its own."""
        with self.admin as admin:
            admin.put(f"/tenants/{name}", json={"agents": ["*"], "tools": ["*"]} | profile).raise_for_status()
        return self.with_new_key(name)

    @property
    def admin(self):
        return self.using(ADMIN_KEY)

    def with_new_key(self, tenant="acme", **body):
        with self.admin as admin:
            made = admin.post(f"/tenants/{tenant}/keys", json=body or None).raise_for_status().json()
        client = self.using(made["key"])
        client.key_id = made["id"]
        return client

    def as_user(self, name, **claims):
        return self.using(
            self.post("/tokens", json={"user": name, **claims}).raise_for_status().json()["token"]
        )

    def is_up(self, path):
        try:
            return self.get(path).is_success
        except httpx.TransportError:
            return False

    def start(self, text="Hello", headers=None, **body):
        return self.post("/conversations", json={"messages": [user(text)]} | body, headers=headers)

    def ask(self, text="Hello", **body):
        """Starts a conversation that must not fail, and gives its run."""
        response = self.start(text, **body)
        assert response.status_code == 201, response.text
        return response.json()

    def say(self, run, text="And now?", headers=None, **body):
        return self.post(at(run, "/messages"), json={"messages": [user(text)]} | body, headers=headers)

    def decide(self, run, approve=True, headers=None, **body):
        return self.post(
            f"/approvals/{run['approvals'][0]['id']}", json={"approve": approve} | body, headers=headers
        )

    def staff(self, run, text="Staff here.", headers=None):
        return self.post(at(run, "/staff-messages"), json={"content": text}, headers=headers)

    def spoken(self, run):
        """Each visible message as "author: text"."""
        return [f"{each['author']}: {each['content']}" for each in self.read(at(run))["messages"]]

    def at_rest(self, run):
        """The conversation, once nothing runs and nothing is about to."""
        return eventually(lambda: (found := self.read(at(run)))["status"] != "running" and found)

    def read(self, path, **params):
        response = self.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def transcript(self, run):
        return self.read(at(run, "/transcript"))["messages"]

    def results(self, run):
        return [
            json.loads(message["content"]) for message in self.transcript(run) if message["role"] == "tool"
        ]

    def detail(self, run):
        return self.read(at(run, f"/runs/{run['run_id']}"))

    def settled(self, run, unsettled=("running",)):
        """The conversation's last run, once it has stopped running."""
        return eventually(
            lambda: (last := self.read(at(run))["runs"][-1])["status"] not in unsettled and last
        )

    def replay(self, run, **body):
        return self.post(at(run, "/replay"), json=body).raise_for_status().json()

    def goes_on(self, run):
        """Whatever happened, the next user message works and the store still matches what was sent."""
        response = self.say(run)
        assert (response.status_code, response.json()["status"]) == (200, "completed"), response.text
        assert self.replay(run)["ok"]

    def metric(self, name, **labels):
        """The sum of the matching series, or None if there is none."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [each for family in families for each in family.samples if each.name == name]
        values = [each.value for each in samples if labels.items() <= each.labels.items()]
        return sum(values) if values else None


def at(run, rest=""):
    return f"/conversations/{run['conversation_id']}{rest}"


def outcomes(run):
    """Of a run from the API, or from a sandbox."""
    return [call["outcome"] for call in as_json(run)["tool_calls"]]


def problem(response, status, code):
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()

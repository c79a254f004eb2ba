"""Two tenants with the same users work at once, and no answer to one holds the other's marker.

The test opens downloads and streams and leaves them half read. It then removes the conversations, starts new
ones in their place, and reads on. All the while, both tenants ask for everything that they know an id of.
"""

import base64
import itertools
import json
import random
import socket
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.support import agui
from tests.support.bank import Bank
from tests.support.client import Follower, at, eventually
from tests.support.databases import sql
from tests.support.files import data_url, text
from tests.support.model import call, calls, error, says, user

# Each has twelve letters, so that in a file it has one form in base64.
MARKERS = {"acme": "amaranthines", "globex": "gooseberries"}
USERS = ("alice", "bob")
WISHES = ("pay", "ask", "lose", "fail", "staff", "chat")
LARGE = 4_500_000  # More than the sockets' buffers hold, so that the server waits in the middle of an export.
AGENT = {"attachments": ["document"], "handoff": True, "on_busy": "queue"}
LISTS = (
    *("/conversations", "/conversations?preview=true", "/conversations?any_failed=true&preview=true"),
    *("/conversations?user={user}&tool=pay&preview=true", "/writes", "/writes?user={user}", "/desk"),
    *("/approvals", "/effects?state=happened"),
)
OF_A_CONVERSATION = ("", "/timeline", "/transcript", "/events", "/runs/{run_id}")


def answer(request):
    """The user's words are a wish, the tenant's marker and a number."""
    last = request["messages"][-1]
    asked = next(each["content"] for each in reversed(request["messages"]) if each["role"] == "user")
    wish, marker, number = (asked if isinstance(asked, str) else asked[0]["text"]).split()[-3:]
    if wish == "fail":
        return error(400, marker)
    if wish in ("pay", "ask", "lose") and last["role"] == "user":
        note = "cut off" if wish == "lose" else wish
        return calls(call("pay", {"amount": int(number), "account": marker, "note": note}))
    return says(f"About {marker}")


class Tenant:
    def __init__(self, client, name):
        self.name, self.marker, self.api = name, MARKERS[name], client.tenant(name)
        self.tokens = {each: self.api.as_user(each) for each in USERS}
        self.runs, self.file = [], None  # Those that were erased stay.
        self.answers = defaultdict(list)  # By what was asked.
        self._numbers = itertools.count(1)

    def words(self, wish):
        return f"{wish} {self.marker} {next(self._numbers)}"

    def start(self, name, wish):
        """Both tenants use the same idempotency keys, too."""
        words = self.words(wish)
        key = {"Idempotency-Key": words.split()[-1]}
        run = self.api.start(words, key, user=name, context={"note": self.marker}).json()
        self.answers["runs"].append(json.dumps(run).encode())
        self.runs.append(run)
        if wish == "ask":
            self.api.say(run, self.words("chat")).raise_for_status()
        elif wish == "lose":
            for each in self.api.read("/effects")["items"]:
                self.api.post(f"/effects/{each['id']}", json={"happened": True, "by": self.marker})
        elif wish == "staff":
            self.api.staff(run, self.marker).raise_for_status()
            self.api.say(run, self.words("chat")).raise_for_status()
        elif wish == "chat":
            self.api.post(at(run, "/feedback"), json={"good": True, "comment": self.marker})
            message = user(self.words("chat")) | {"id": words.split()[-1]}
            self.answers["AG-UI"].append(agui.post(self.tokens[name], message, thread=message["id"]).content)
        return run

    def attach(self, name):
        """Staff have the conversation, which spares the model the file."""
        run, content = self.start(name, "staff"), b"%PDF-1.4\n" + self.marker.encode() * (LARGE // 12)
        file = {"type": "document_url", "document_url": data_url(content, "application/pdf")}
        self.api.say(run, [text(self.words("chat")), file]).raise_for_status()
        [kept] = self.api.read(at(run))["messages"][-1]["attachments"]
        self.file = at(run, f"/attachments/{kept['id']}")

    def settle(self, name):
        """Nothing is erased while it runs, or while somebody waits for staff."""
        for each in self.api.read("/conversations", user=name, handler="staff")["items"]:
            self.api.staff({"conversation_id": each["id"]}, self.marker).raise_for_status()
            self.api.post(f"/conversations/{each['id']}/release").raise_for_status()
        for each in self.api.read("/approvals", user=name)["items"]:
            self.api.post(f"/approvals/{each['id']}/withdraw").raise_for_status()
            self.api.at_rest(each)

    def read(self, kind, path, name=None):
        """A stream may break off when its conversation is erased. What came until then counts."""
        client = self.tokens[name] if name else self.api
        self.answers[kind].append(got := bytearray())
        with suppress(httpx.RemoteProtocolError), client.stream("GET", path) as response:
            assert response.status_code != 500
            for piece in response.iter_bytes():
                got.extend(piece)

    def read_everything(self, dice, whose):
        name = dice.choice(USERS)
        for path in LISTS:
            self.read(path, path.format(user=name))
        self.read("a token's list", "/conversations", name)
        run = dice.choice(whose.runs)
        for rest in OF_A_CONVERSATION:
            self.read(f"conversation{rest}", at(run, rest.format(**run)))
        self.read("conversation", at(run), name)

    def download_slowly(self, kind, path, stack):
        """Reads the first piece, and gives a function that reads the rest, or as much as still comes."""
        small_buffer = httpx.HTTPTransport(socket_options=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)])
        client = stack.enter_context(httpx.Client(transport=small_buffer, timeout=60, trust_env=False))
        response = stack.enter_context(client.stream("GET", self.api.url + path, headers=self.api.headers))
        pieces = response.iter_raw()
        self.answers[kind].append(got := bytearray(next(pieces)))

        def finish():
            with suppress(httpx.RemoteProtocolError):
                for piece in pieces:
                    got.extend(piece)

        return finish

    def answers_with(self, marker):
        forms = marker.encode(), base64.b64encode(marker.encode())
        return {kind for kind, got in self.answers.items() if any(f in each for f in forms for each in got)}


def keep_reading(tenant, tenants, dice, is_over):
    while not is_over.wait(0.25):
        tenant.read_everything(dice, dice.choice(tenants))


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_no_answer_holds_the_other_tenants_marker(serve, model, database, seed):
    dice, model.otherwise = random.Random(seed), answer
    tools = Bank(approval=lambda note: "staff" if note == "ask" else None, summary="Pay {account}").tools
    client = serve(tools, agent=AGENT)
    tenants = [Tenant(client, name) for name in MARKERS]
    customers, followers = list(itertools.product(tenants, USERS)), []

    def shuffled(items):
        return dice.sample(items, len(items))

    def converse():
        """Each of the users gets half of their tenant's wishes."""
        wanted = [(t, *each) for t in tenants for each in zip(itertools.cycle(USERS), shuffled(WISHES))]
        for tenant, name, wish in shuffled(wanted):
            followers.append((tenant, Follower(tenant.api, tenant.start(name, wish), after=0)))

    def erase(tenant, name):
        tenant.settle(name)
        tenant.api.delete(f"/users/{name}").raise_for_status()

    def expire(tenant, name):
        """A replica applies its retention when it starts."""
        tenant.settle(name)
        theirs = f"tenant = '{tenant.name}' AND user_id = '{name}'"
        sql(database, f"UPDATE conversations SET updated_at = 0 WHERE {theirs}")
        replica = serve(tools, agent=AGENT, settings={"retention_days": 1}).server
        eventually(lambda: replica.logs("conversations_expired"))
        replica.stop()

    for tenant in shuffled(tenants):
        tenant.attach(dice.choice(USERS))
    is_over = threading.Event()
    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        stack.callback(is_over.set)
        readers = [
            threads.submit(keep_reading, each, tenants, random.Random(dice.random()), is_over)
            for each in tenants
        ]
        converse()
        downloads = [
            each.download_slowly("export", f"/users/{name}/export", stack) for each, name in customers
        ]
        for tenant, whose in itertools.product(tenants, repeat=2):
            downloads.append(tenant.download_slowly("file", whose.file, stack))
            tenant.read_everything(dice, whose)
        for way, customer in zip([expire, erase, erase, erase], shuffled(customers), strict=True):
            way(*customer)
        converse()
        for finish in shuffled(downloads):
            finish()
    for reader in readers:
        reader.result()

    for tenant, follower in followers:
        tenant.answers["followed"].append(json.dumps(follower.events).encode())
    for tenant, other in itertools.permutations(tenants):
        assert tenant.answers_with(other.marker) == set()
        assert tenant.answers.keys() - tenant.answers_with(tenant.marker) <= {
            "/conversations",
            "a token's list",
        }
    assert not [each for each in model.texts if all(marker in each for marker in MARKERS.values())]

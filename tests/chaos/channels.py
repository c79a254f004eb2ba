"""The part of a storm in which customers write by e-mail, SMS and WhatsApp, and its audit.

Their providers repeat and reorder whatever they post, delivery reports too.
"""

import asyncio
import random
import re
import time
from collections import Counter, defaultdict

from tests.chaos.api import wait_until
from tests.chaos.ledger import Ledger
from tests.support.channels import INBOUND_SECRET, PUBLIC_URL, SETTINGS, connect, new_sid, signed, written
from tests.support.model import call, calls, echoes, says
from tests.support.postgres import query

CONFIG = """
[toolsets.channels]
python = "channel_tools.py"
"""
ENVIRONMENT = {"NINEFOLD_ENCRYPTION_KEYS": SETTINGS["encryption_keys"][0], "NINEFOLD_PUBLIC_URL": PUBLIC_URL}
TENANT = "wayne"

_WAYS = ("consent", "consent after a slip", "other text", "consent")
_PHONE, _MAIL = f"/channels/{TENANT}/phone", f"/channels/{TENANT}/mail"
_QUESTION = re.compile(r"Q\d+[a-z]")
_TRY_AGAIN = ("no_connection", "database_unavailable", "draining")
_numbers_that_the_model_saw = set()


async def reply_to(request):
    said = " ".join(each["content"] for each in request["messages"] if each["role"] == "user")
    _numbers_that_the_model_saw.update(re.findall(r"\b\d{6}\b", said))
    last = request["messages"][-1]
    await asyncio.sleep(0.05)
    if last["role"] == "tool":
        return says("Very well.")
    if wanted := re.search(r"Reimburse (\w+)", last["content"]):
        return calls(call("reimburse", {"order_id": wanted[1]}))
    return echoes(request)


class Senders:
    def __init__(self, api, client, twilio, smtp, folder, database_url):
        self.api, self._ledger, self._loop = (
            api,
            Ledger(folder / "channel_ledger"),
            asyncio.get_running_loop(),
        )
        self._database_url = database_url
        self._inboxes = defaultdict(dict)  # By the user, and by each message's own id.
        self._asked, self._consented_at, self._codes = defaultdict(list), {}, set()
        self._seen, self._reports, self._dice = Counter(), set(), random.Random(0)
        twilio.on_message = lambda form: self._loop.call_soon_threadsafe(self._take_text, form)
        smtp.on_message = lambda mail: self._loop.call_soon_threadsafe(self._take_mail, mail)
        connect(client, "phone", twilio.config, TENANT)
        connect(client, "mail", smtp.config, TENANT)

    def _take_mail(self, mail):
        self._inboxes[f"email:{mail['To']}"][mail["Message-ID"]] = mail.text

    def _take_text(self, form):
        self._inboxes[form["To"] if ":" in form["To"] else f"sms:{form['To']}"][form["sid"]] = form["Body"]
        path = form["StatusCallback"].removeprefix(PUBLIC_URL)
        for status in ("delivered", "sent"):
            report = {"MessageSid": form["sid"], "MessageStatus": status}
            self._reports.add(
                self._loop.create_task(self._post(self._dice, path, report, signed(path, report)))
            )

    async def _post(self, dice, path, body, headers, pause=0):
        await asyncio.sleep(pause)
        for _ in range(600):
            answer = await self.api.send(dice.choice(self.api.urls), "POST", path, headers, data=body)
            if "code" not in answer:
                return
            assert answer["code"] in _TRY_AGAIN, answer
            await asyncio.sleep(0.3)
        raise AssertionError("a message was never taken")

    async def converse(self, number, dice):
        (turn, medium), order, posted = divmod(number, 3), f"C{number}", []
        user = (f"email:c{number}@example.com", f"sms:+49{number:09}", f"whatsapp:+49{number:09}")[medium]
        address, way = user.removeprefix("email:").removeprefix("sms:"), _WAYS[turn % len(_WAYS)]

        def request_for(text):
            if "@" not in address:
                form = {"MessageSid": new_sid(), "From": address, "Body": text}
                return _PHONE, form, signed(_PHONE, form)
            mail = written(text, address, subject="", References=f"<{order}@example.com>")
            return _MAIL, bytes(mail), {"Authorization": f"Bearer {INBOUND_SECRET}"}

        async def write(*texts):
            """Each comes up to three times, in any order, and with a late copy of an earlier message."""
            new = [request_for(each) for each in texts]
            copies = [each for each in new for _ in range(dice.randint(1, 3))] + dice.sample(
                posted, bool(posted)
            )
            await asyncio.gather(*(self._post(dice, *each, dice.random() * 0.1) for each in copies))
            posted.extend(new)
            self._asked[user] += _QUESTION.findall(" ".join(texts))
            self._seen.update(messages=len(new), copies=len(copies) - len(new))

        await write(*(f"Q{number}{each}" for each in "abc"))
        await self._wait_for(user, lambda text: set(self._asked[user]) <= set(_QUESTION.findall(text)))
        await write(f"Reimburse {order}")
        if not (text := await self._wait_for(user, lambda text: "To confirm" in text)):
            return
        code = next(iter(re.findall(r"\b\d{6}\b", text)), None)
        self._codes.add(code)
        if way == "other text":
            await write(f"Q{number}d\n> {code}" if "@" in address else f"Q{number}d")
            await write(code or "yes")
            return
        if way == "consent after a slip" and code:
            await write(code[1:])
        self._consented_at[order] = time.time()
        await write(code or "yes")
        await self._wait_for(user, lambda text: "Reimburse:" in text)

    async def _wait_for(self, user, is_there):
        """All that the user has been sent, or None once something else explains why it will not come."""
        for turn in range(1, 1800):
            if is_there(text := "\n".join(self._inboxes[user].values())):
                return text
            if turn % 20 == 0:
                [row] = (await self.api.read("/conversations", user=user))["items"]
                if row["handler"] == "staff" or row["status"] == "failed":
                    return None
            await asyncio.sleep(0.1)
        raise AssertionError(f"{user} was left waiting, after: {text}")

    async def audit(self):
        async def is_all_sent():
            waiting = "SELECT 1 FROM deliveries WHERE webhook = 'ninefold:channels' AND due_at IS NOT NULL"
            return not query(self._database_url, waiting)

        await wait_until(is_all_sent)
        await asyncio.gather(*self._reports)
        stored = await self.api.of_each(await self.api.all("/conversations"))
        lost, twice, undelivered = [], [], 0
        conversations = Counter(each["user"] for each in stored.values())
        for each in stored.values():
            user, is_at_the_desk = each["user"], each["handler"] == "staff"
            asked = Counter(
                _QUESTION.findall(" ".join(m["content"] for m in each["messages"] if m["author"] == "user"))
            )
            answered = Counter(_QUESTION.findall(" ".join(self._inboxes[user].values())))
            is_explained = is_at_the_desk or any(run["status"] == "failed" for run in each["runs"])
            lost += [q for q in self._asked[user] if not asked[q] or not (answered[q] or is_explained)]
            twice += [q for q in self._asked[user] if asked[q] > 1 or answered[q] > 1]
            twice += [
                f"{user}: {text}"
                for text, count in Counter(self._inboxes[user].values()).items()
                if count > 1
            ]
            undelivered += len(each["undelivered"])
            if each["undelivered"] and not is_at_the_desk:
                lost.append(f"{user} has an undelivered message, and is not at the desk")
        payments = self._ledger.read_on()
        paid = Counter(each["order"] for each in payments)
        return {
            "messages by e-mail, SMS and WhatsApp": self._seen["messages"],
            "copies of those": self._seen["copies"],
            "messages that they were sent": sum(map(len, self._inboxes.values())),
            "messages that went to the desk as undelivered": undelivered,
            "writes with consent by text": len(payments),
        }, {
            "messages on a channel that were lost": lost
            + [each for each in self._asked if not conversations[each]],
            "messages on a channel that were answered twice": twice,
            "senders with two conversations": [each for each in conversations if conversations[each] > 1],
            "writes without their consent": [
                each["order"]
                for each in payments
                if each["at"] < self._consented_at.get(each["order"], float("inf")) or paid[each["order"]] > 1
            ],
            "codes that the model saw": list(self._codes & _numbers_that_the_model_saw),
        }

"""Articles for tests, and a stand-in for a provider of embeddings."""

import json
from urllib.parse import quote

from tests.support.loopback import Loopback, Raw
from tests.support.model import call, calls

RETURNS = {
    "title": "Returns",
    "text": "You can return an unused item within 30 days.\n\n"
    "## Labels\n\nPrint the prepaid label at https://labels.example/print.",
    "url": "https://shop.example/help/returns",
}
SHIPPING = {"title": "Shipping", "text": "Parcels leave our warehouse in Leeds on the next working day."}


def path_of(article_id):
    return f"/articles/{quote(article_id, safe='')}"


def put(api, article_id, text=None, **fields):
    body = {"title": "Help"} | ({} if text is None else {"text": text}) | fields
    response = api.put(path_of(article_id), json=body)
    assert response.status_code == 200, response.text
    return response.json()


def found(api, query):
    return [each["id"] for each in api.read("/articles", q=query)["items"]]


def searches(*queries):
    return calls(*(call("search_articles", {"query": each}) for each in queries))


class Embeddings(Loopback):
    """A text has a dimension for each topic, so words of one topic mean the same."""

    TOPICS = (("return", "send back"), ("parcel", "package"), ("invoice", "bill"))

    def __init__(self):
        super().__init__(self._answer)
        self.requests, self.keys, self.faults = [], [], []
        self.interfere = lambda body: None

    def config(self, model="embed-1", **provider):
        return {
            "agent": {"knowledge": True},
            "providers": {
                "vectors": {"base_url": f"{self.url}/v1", "api_key_env": "PROVIDER_KEY"} | provider
            },
            "knowledge": {"embeddings": {"provider": "vectors", "model": model}},
        }

    def texts(self, model="embed-1"):
        return [text for body in self.requests if body["model"] == model for text in body["input"]]

    def _answer(self, request):
        body = json.loads(request.body)
        if request.path != "/v1/embeddings" or body.keys() != {"model", "input"}:
            self.faults.append(body)
        self.keys.append(request.headers["authorization"])
        if answer := self.interfere(body):
            return answer
        self.requests.append(body)
        topics = self.TOPICS if body["model"] == "embed-1" else self.TOPICS[::-1]
        vectors = [
            [float(any(word in text.lower() for word in each)) for each in topics] for text in body["input"]
        ]
        data = [{"index": index, "embedding": each} for index, each in enumerate(vectors)]
        return Raw(200, {"data": data[::-1], "usage": {"prompt_tokens": 10 * len(data)}})

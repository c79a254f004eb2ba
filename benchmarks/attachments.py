"""What photos cost in memory: 20 conversations at once, with 8 MB of them each, by each way in."""

import json

from benchmarks.load import drive
from benchmarks.report import Report
from benchmarks.shop import right_answer
from benchmarks.stage import Stage
from tests.support.files import data_url, photo, text

AT_ONCE = 20
WAVES = 2


def native(name: str, words: str, urls: list[str]) -> tuple[str, dict]:
    parts = [text(words), *({"type": "image_url", "image_url": url} for url in urls)]
    return "/conversations", {"messages": [{"role": "user", "content": parts}]}


def ag_ui(name: str, words: str, urls: list[str]) -> tuple[str, dict]:
    sources = ({"type": "data", "mimeType": "image/png", "value": url.partition(",")[2]} for url in urls)
    parts = [text(words), *({"type": "image", "source": source} for source in sources)]
    messages = [{"id": "1", "role": "user", "content": parts}]
    return "/agents/support/ag-ui", {"threadId": name, "runId": "1", "messages": messages}


def ai_sdk(name: str, words: str, urls: list[str]) -> tuple[str, dict]:
    parts = [text(words), *({"type": "file", "mediaType": "image/png", "url": url} for url in urls)]
    return "/agents/support/ai-sdk", {"id": name, "messages": [{"id": "1", "role": "user", "parts": parts}]}


def attachments(stage: Stage, report: Report) -> None:
    peaks = []
    for way_in, count in [(native, 1), (native, 4), (ag_ui, 2), (ai_sdk, 2)]:
        server = stage.ninefold('attachments = ["image"]')
        urls = [data_url(photo(8_000_000 // count, seed)) for seed in range(count)]

        async def converse(session, number, way_in=way_in, urls=urls):
            path, body = way_in(f"chat-{number}", f"Refund A{number} in 3", urls)
            async with session.post(path, json=body) as response:
                answer = await response.text()
            assert json.dumps(right_answer(f"A{number}")) in answer, answer

        drive(server, converse, AT_ONCE * WAVES, AT_ONCE)
        seen = stage.model.take_counts()
        assert (seen["most_at_once"], seen["with_photos"]) == (AT_ONCE, 3 * AT_ONCE * WAVES), seen
        peaks.append(server.peak_megabytes)
        server.process.kill()
    report.target("other", f"Peak memory, MB, with {AT_ONCE} messages of photos at once", [max(peaks)], 1000)

import httpx
import pytest

from ninefold.cli import articles
from ninefold.cli.connection import ServiceError
from tests.support.marks import on_one_database
from tests.support.processes import ninefold


@pytest.fixture
def sync(tmp_path):
    """Runs the command on a folder that has just these files."""
    folders = (tmp_path / f"help{number}" for number in range(100))

    def run(api, files, *arguments, key=None, fresh=False):
        (folder := next(folders)).mkdir()
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(text.encode("cp1252"))
        options = ["--url", api.server.url, "--key", key or api.key, *arguments]
        done = ninefold("articles", "sync", folder, *options, cwd=tmp_path, fresh=fresh)
        done.ids = [each["id"] for each in api.read("/articles")["items"]]
        return done

    return run


@on_one_database
def test_bad_files_are_named_and_keep_their_articles(api, sync):
    files = dict.fromkeys(["50% off?#.md", "old/gone.md", "bad.md", "draft.md", "huge.txt"], "Text")
    first = sync(api, files, "--base-url", "https://shop.example", fresh=True)
    assert (first.returncode, first.stdout, first.stderr, first.ids) == (
        0,
        "Loaded 5 articles.\n",
        "",
        sorted(files),
    )
    assert api.read("/articles")["items"][0]["url"] == "https://shop.example/50%25%20off%3F%23"

    del files["old/gone.md"]
    files |= {
        "bad.md": "Rückgabe",
        "draft.md": "---\ndraft: true\n---\nText",
        "huge.txt": "word " * 4_000_000,
    }
    done = sync(api, files | {"z.md": "Text"}, "--prune")

    assert (done.returncode, done.ids) == (1, ["50% off?#.md", "bad.md", "huge.txt", "z.md"])
    assert done.stdout.splitlines() == [
        "Removed draft.md",
        "Removed old/gone.md",
        "Loaded 2 articles. Removed 2. Could not load 2.",
    ]
    for said in ("error: bad.md: It is not UTF-8", "skipped: draft.md: It is a draft", "error: huge.txt: "):
        assert said in done.stderr


@on_one_database
def test_prune_makes_room_and_never_empties_the_help_centre(serve, sync):
    api = serve(settings={"max_knowledge_bytes": 100})
    sync(api, {"a.md": "Text", "old.md": "word " * 15})
    renamed = sync(api, {"a.md": "Text", "new.md": "word " * 15}, "--prune")
    assert (renamed.returncode, renamed.ids) == (0, ["a.md", "new.md"])

    for files in ({}, {"a.docx": "Text"}, {"b.md": ""}):
        done = sync(api, files, "--prune")
        assert (done.returncode, done.ids) == (1, ["a.md", "new.md"])
    viewer = api.with_new_key(role="viewer").key
    for key in ("nfk_wrong", viewer):
        done = sync(api, {"b.md": "Text", "c.md": "Text"}, key=key)
        assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)


def test_a_busy_service_is_waited_for_but_not_for_long(monkeypatch):
    waits, asked = [], iter([2, None, 3600])
    monkeypatch.setattr(articles.time, "sleep", waits.append)

    def busy(request):
        raise ServiceError(429, "Busy", retry_after=next(asked))

    with httpx.Client(transport=httpx.MockTransport(busy)) as client, pytest.raises(ServiceError):
        articles._send(client, "GET", "http://127.0.0.1/articles")
    assert waits == [2, 1]

import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from ninefold.features.knowledge.files import Skipped, article_files

POLICY = "# Rückgabe\n\nSie kostet 5 € \u2013 immer."
PAGE = "<html lang=de-AT><meta charset={}><title>Acme</title><h1>Rückgabe</h1>Sie kostet 5 € \u2013 immer."


def pdf(text, title=None, password=None):
    writer, saved = PdfWriter(), io.BytesIO()
    page = writer.add_blank_page(300, 300)
    font = DictionaryObject({NameObject("/Subtype"): NameObject("/Type1")})
    font[NameObject("/BaseFont")] = NameObject("/Helvetica")
    page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
    (content := ContentStream(None, writer)).set_data(f"BT /F 12 Tf 9 200 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.add_metadata({"/Title": title} if title else {})
    if password is not None:
        writer.encrypt(password, "the owner's")
    writer.write(saved)
    return saved.getvalue()


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, data, base_url=None):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        [file] = article_files(tmp_path)
        return file.read(base_url)

    return write_and_read


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *(("a.md", POLICY.replace("\n", "\r\n").encode(each)) for each in ("utf-8-sig", "utf-16", "utf-32")),
        ("a.md", POLICY.replace("\n", "\r")),
        ("a.HTM", PAGE.format("iso-8859-1").encode("cp1252")),
        ("a.html", PAGE.format("windows-1252").encode()),
    ],
    ids=range(6),
)
def test_a_stated_encoding_is_read(read, name, data):
    article = read(name, data)
    assert (article.title, article.text) == ("Rückgabe", POLICY)
    assert article.language == (None if name == "a.md" else "de-AT")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", POLICY.encode("cp1252"), "not UTF-8"),
        ("a.txt", "Возврат товара".encode("cp1251"), "not UTF-8"),
        ("a.txt", "Returns".encode("utf-16-le"), "again as UTF-8"),
        ("a.html", PAGE.format("utf-8").encode("cp1252"), "not UTF-8"),
        ("a.md", "---\ntitle: Returns: how\ndraft: true\n---\nText", "front matter is not valid"),
        ("a.md", "---\nurl: javascript:go()\n---\nText", "url: must be an address"),
        ("a.pdf", pdf(""), "may be a scan"),
        ("a.pdf", pdf("Text", password="secret"), "is encrypted"),
        ("a.pdf", pdf("Text")[:200], "damaged PDF"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_has_its_cause(read, name, data, cause):
    with pytest.raises(ValueError, match=cause):
        read(name, data)


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a b/why #1.txt", "Text", ("why #1", "/help/a%20b/why%20%231", None)),
        ("returns/index.mdx", "import A from 'a'\n\nText{/* No */}", ("index", "/help/returns/", None)),
        ("a.md", "---\ntitle: 1.10\nlang: no\nurl: /own\ndraft: no\n---\nText", ("1.10", "/own", "no")),
        ("a.md", "+++\ntitle = 'Terms'\n+++\nText", ("Terms", "/help/a", None)),
        ("a.PDF", pdf("Text", "Terms", password=""), ("Terms", "/help/a.PDF", None)),
    ],
    ids=range(5),
)
def test_a_file_gives_a_title_an_address_and_a_language(read, name, data, expected):
    article = read(name, data, "https://shop.example/help")
    assert (article.title, article.url.removeprefix("https://shop.example"), article.language) == expected
    assert article.text == "Text"


def test_only_the_folders_own_documents_are_read(tmp_path):
    folder = tmp_path / "help"
    unwanted = [".git/a.md", "__MACOSX/a.md", "~$a.docx", "a.png", "a_files/frame.html", "../secret.md"]
    for name in ("a.html", "sub/ru\u0308ck.md", "a.docx", *unwanted):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text("Text")
    for name, target in {"in.md": "a.html", "out.md": "../secret.md", "up": ".."}.items():
        (folder / name).symlink_to(target)

    def outcome(file):
        try:
            return file.read().text
        except (Skipped, ValueError) as error:
            return type(error)

    assert {each.id: outcome(each) for each in article_files(folder)} == {
        **dict.fromkeys(["a.html", "in.md", "sub/rück.md"], "Text"),
        **{"a.docx": Skipped, "up": Skipped, "out.md": ValueError},
    }

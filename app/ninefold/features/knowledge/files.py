"""Reads a folder of Markdown, text, HTML and PDF files as articles. It runs in the client."""

import logging
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, urljoin

from bs4 import UnicodeDammit
from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ninefold.errors import SetupError, name_fields
from ninefold.features.knowledge.inputs import LONGEST_TITLE, NewArticle, check_id
from ninefold.features.knowledge.passages import first_heading
from ninefold.web_pages import read_page

_READ = re.compile(r"\.(md|markdown|mdx|txt|html?|pdf)")
_NOT_READ = re.compile(r"\.((doc|xls|ppt)x?|od[tsp]|rtf|pages|epub|rst|adoc|csv|xhtml|mht(ml)?|webarchive)")
_LARGEST_FILE = 100_000_000
_FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+) *\n(?=(?:\s*+#.*\n)*+\s*+[\"'\w-]+ *[:=])((?s:.*?))\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
_MDX_CODE = re.compile(r"\A(?:\s*+import .*)++|\{/\*(?s:(?!\{/\*).)*?\*/\}")

for _library in ("pypdf", "bs4.dammit"):  # They would log faults without the name of the file.
    logging.getLogger(_library).setLevel(logging.CRITICAL)


class Skipped(Exception):
    """The file is left out on purpose."""


class Draft(Skipped):
    pass


@dataclass(frozen=True)
class ArticleFile:
    id: str
    path: Path
    fault: Exception | None = None

    def read(self, base_url: str | None = None) -> NewArticle:
        """Raises Skipped, or ValueError with the cause."""
        name, suffix = PurePosixPath(self.id), self.path.suffix.lower()
        try:
            if self.fault:
                raise self.fault
            if self.path.stat().st_size > _LARGEST_FILE or not self.path.is_file():
                raise ValueError(f"It is over {_LARGEST_FILE:,} bytes, or is no ordinary file.")
            fields, text = _read_pdf(self.path) if suffix == ".pdf" else _read_text(self.path, suffix)
        except OSError as error:
            raise ValueError(f"{error.strerror}.") from None
        url = fields.get("url")
        if base_url:
            page = self.id if suffix == ".pdf" else re.sub(r"(?<![^/])index$", "", str(name.with_suffix("")))
            url = urljoin(f"{base_url.rstrip('/')}/", str(url or quote(page)))
        elif str(url).startswith("/"):  # A site generator's path says nothing without the site.
            url = None
        title = " ".join(str(fields.get("title") or "").split()) or name.stem
        language = fields.get("language") or fields.get("lang")
        try:
            return NewArticle(title=title[:LONGEST_TITLE], text=text, url=url, language=language)
        except ValidationError as error:
            raise ValueError(f"{'; '.join(name_fields(error.errors()))}.") from None


def article_files(folder: Path) -> list[ArticleFile]:
    """By id. A subfolder that cannot be read is among them. Raises SetupError if there is nothing to read."""
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder.")
    found: dict[str, ArticleFile] = {}
    for path, fault in _walk(root := folder.resolve(), root):
        article_id = unicodedata.normalize("NFC", path.relative_to(root).as_posix())
        try:
            check_id(article_id)
        except ValueError as error:
            fault = fault or ValueError(f"Its name {error}.")
        if article_id in found:
            fault = ValueError("Two files have this name, in different forms of Unicode.")
        found[article_id] = ArticleFile(article_id, path, fault)
    if all(isinstance(each.fault, Skipped) for each in found.values()):
        raise SetupError(f"{folder} has no Markdown, text, HTML or PDF file.")
    return [found[each] for each in sorted(found)]


def read_articles(folder: Path) -> dict[str, NewArticle]:
    """By id. Raises SetupError with every file that cannot be read."""
    articles, faults = {}, []
    for each in article_files(folder):
        try:
            with suppress(Skipped):
                articles[each.id] = each.read()
        except ValueError as error:
            faults.append(f"{folder / each.id}: {error}")
    if faults:
        raise SetupError("\n".join(faults))
    return articles


def _walk(folder: Path, root: Path) -> Iterator[tuple[Path, Exception | None]]:
    try:
        paths = {each: each.is_dir() for each in folder.iterdir() if not each.name.startswith((".", "~$"))}
    except OSError as error:
        yield folder, error
        return
    # A browser and Word save a page's pictures and frames in a folder beside it.
    unwanted = {"__MACOSX", *(f"{each.stem}_files" for each in paths if ".htm" in each.suffix.lower())}
    for path, is_folder in paths.items():
        if is_folder and path.is_symlink():
            yield path, Skipped("It is a link to a folder, which is not followed.")
        elif is_folder:
            yield from () if path.name in unwanted else _walk(path, root)
        elif _NOT_READ.fullmatch(path.suffix.lower()):
            yield path, Skipped("Only Markdown, text, HTML and PDF are loaded. Save it as one of those.")
        elif _READ.fullmatch(path.suffix.lower()):
            is_inside = Path(os.path.realpath(path)).is_relative_to(root)
            yield path, None if is_inside else ValueError("It is a link to a file outside the folder.")


def _read_text(path: Path, suffix: str) -> tuple[dict[str, Any], str]:
    is_html = suffix in (".html", ".htm")
    fields, text = _front_matter(_decoded(path.read_bytes(), is_html))
    if str(fields.get("draft")).lower() in ("true", "yes"):
        raise Draft("It is a draft.")
    if is_html:
        try:
            title, language, text = read_page(text)
        except ValueError as error:
            raise ValueError(f"As HTML, {error}.") from None
        tag = re.match(r"[A-Za-z]{2,3}\b(-[A-Za-z]{2}\b)?", language)  # Word writes "X-NONE".
        fields = {"title": title, "lang": tag and tag[0]} | fields
    elif suffix == ".mdx":
        text = _MDX_CODE.sub("", text)
    return fields | {"title": fields.get("title") or first_heading(text)}, text.strip("\n")


def _decoded(data: bytes, is_html: bool) -> str:
    """An encoding that was only guessed is refused, since a wrong guess would garble prices and names."""
    read = UnicodeDammit(data, user_encodings=["utf-8"], is_html=is_html, smart_quotes_to="xml")
    stated = ("utf-8", read.detector.sniffed_encoding, read.detector.declared_encoding)
    text = read.unicode_markup or ""
    is_certain = read.original_encoding in stated and not read.contains_replacement_characters
    if is_certain and "\0" in text:
        raise ValueError("It has a NUL character, and so may be no text. Save it again as UTF-8.")
    if data and (not is_certain or "\x1b$" in text):  # ISO-2022-JP has that mark, and is valid as UTF-8.
        raise ValueError("It is not UTF-8. Save it again with that encoding.")
    return re.sub(r"\r\r?\n|\r", "\n", text)


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """YAML's values are read as they were typed, so `lang: no` is Norwegian and `title: 1.10` is whole."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        fields = YAML(typ="base").load(found[2]) if found[1] == "---" else tomllib.loads(found[2])
    except (YAMLError, ValueError, RecursionError) as error:
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise ValueError(f"Its front matter is not valid: {cause}. Put its texts in quotes.") from None
    if not isinstance(fields, dict):
        return {}, text
    plain = {str(key).lower(): value for key, value in fields.items() if isinstance(value, str | int)}
    return {key: value for key, value in plain.items() if value not in ("", "null", "~")}, text[found.end() :]


def _read_pdf(path: Path) -> tuple[dict[str, Any], str]:
    import pypdf  # It is slow to import, and most folders have no PDF.

    try:
        reader = pypdf.PdfReader(path)
        text = "\n\n".join(page.extract_text() for page in reader.pages).strip()
        title = reader.metadata and reader.metadata.title
    except pypdf.errors.FileNotDecryptedError:
        raise ValueError("The PDF is encrypted. Save it again without a password.") from None
    except OSError:
        raise
    except Exception as error:  # A damaged file can raise nearly anything in pypdf.
        raise ValueError(f"It is a damaged PDF, or no PDF: {error}.") from None
    if not text:
        raise ValueError("The PDF has no text, and may be a scan. Put it through text recognition (OCR).")
    return {"title": None if str(title).lower() == "untitled" else title}, text

"""Reads a file that an operator wrote: a configuration, instructions or cases."""

from pathlib import Path

from ninefold.errors import SetupError


def read_text_file(path: Path, place: str, if_unreadable: str = "") -> str:
    """An error begins with `place`. If the file cannot be opened, it ends with `if_unreadable`."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError(f"{place}: {error.strerror}{if_unreadable}") from None
    except UnicodeDecodeError:
        raise SetupError(f"{place}: is not UTF-8. Save it again with that encoding.") from None

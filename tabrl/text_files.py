"""Users' text files."""

from pathlib import Path

from .errors import InputError

MAX_BYTES = 50_000_000


def read_text(path: Path) -> str:
    """In any of the encodings that editors and spreadsheets save, with plain line ends."""
    from bs4 import UnicodeDammit

    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} passes the limit of {MAX_BYTES // 10**6} MB")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")

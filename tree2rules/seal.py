"""A checksum inside a file that we write, which shows later that nobody has edited it."""

import re
from hashlib import sha256
from io import BytesIO

UNSEALED = "tree2rules checksum: " + "0" * 16
"""What a text holds, in a comment, before it is sealed."""

_SEAL = re.compile(r"tree2rules checksum: [0-9a-f]{16}")


def sealed(text: str) -> str:
    """The text with its first checksum filled in. Line ends do not count, since version control may change them."""
    blank = _SEAL.sub(UNSEALED, text, count=1)
    lines = blank.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
    checksum = sha256(lines.encode(errors="backslashreplace")).hexdigest()[:16]
    return blank.replace(UNSEALED, f"tree2rules checksum: {checksum}", 1)


def has_seal(text: str) -> bool:
    return _SEAL.search(text) is not None


def is_intact(text: str) -> bool:
    return has_seal(text) and sealed(text) == text


def is_seal(comment: str) -> bool:
    """Whether a comment is only a checksum."""
    return _SEAL.fullmatch(comment.strip("# ")) is not None


def sealed_archive(content: bytes) -> bytes:
    """A zip archive, such as a workbook, with a checksum of its members as its comment."""
    from zipfile import ZipFile

    file = BytesIO(content)
    with ZipFile(file, "a") as archive:
        members = [(member.filename, member.CRC) for member in archive.infolist()]
        archive.comment = sealed(f"{UNSEALED} {members}")[: len(UNSEALED)].encode()
    return file.getvalue()

"""Users' files as text."""

import logging

from metaxfam_core.errors import UserError

# Its warning about undecodable bytes would only repeat our error.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16le": "UTF-16",
    "utf-16be": "UTF-16",
    "windows-1252": "Windows-1252",
}


def decoded(content: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding. A statistical guess would take a column of − or € for noise."""
    if encoding:
        try:
            return content.decode(encoding), encoding
        except LookupError:
            raise UserError(f"Unknown encoding {encoding!r}. Give a name such as cp1250.") from None
        except ValueError:
            raise UserError(f"{name} is not {encoding} text. Name another encoding.") from None
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(content or b" ", user_encodings=["utf-8", "windows-1252"])
    if found.original_encoding not in _ENCODINGS or found.contains_replacement_characters:
        raise UserError(
            f"{name} is not UTF-8, UTF-16 or Windows-1252 text. "
            "Save it as UTF-8, or name its encoding in --encoding."
        )
    return str(found.unicode_markup), _ENCODINGS[found.original_encoding]

"""What the caller states about a file; None leaves a point to be told from the file."""

from dataclasses import dataclass

from ..engine.errors import InvalidValueError


@dataclass(frozen=True)
class FileOptions:
    columns: tuple[str | None, ...] | None = None
    header: bool | None = None
    delimiter: str | None = None
    comments: bool | None = None
    decimal: str | None = None
    date_format: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.delimiter is not None and not _can_separate(self.delimiter):
            raise InvalidValueError(
                f"The delimiter {self.delimiter!r} is not one ASCII sign, such as ',' or '|'."
            )
        if self.decimal not in (None, ".", ","):
            raise InvalidValueError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InvalidValueError(
                f"Unknown encoding {self.encoding!r}. Give one such as 'cp1252' or 'utf-16'."
            ) from None


def _can_separate(delimiter: str) -> bool:
    return len(delimiter) == 1 and delimiter.isascii() and delimiter not in '"\r\n\0'

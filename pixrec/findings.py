"""What a conversion repaired, dropped, skipped or noticed."""

from typing import Literal, Protocol

import msgspec

Action = Literal["repaired", "dropped", "skipped", "noted"]
"""`dropped` is for one object and `skipped` for a whole sample; `noted` changed nothing."""


class Finding(msgspec.Struct, frozen=True, gc=False):
    """One event. Findings are counted by `kind`, a fixed phrase; `detail` holds the particulars."""

    action: Action
    kind: str
    item: str
    detail: str = ""

    def __post_init__(self) -> None:
        # A file name that is not UTF-8 reaches Python with surrogates, which JSON cannot hold.
        for name in ("item", "detail"):
            if not (text := getattr(self, name)).isascii():
                msgspec.structs.force_setattr(self, name, text.encode(errors="backslashreplace").decode())


class Note(Protocol):
    """Takes a finding about the sample at hand."""

    def __call__(self, action: Action, kind: str, detail: str = "") -> None: ...


def ignore(action: Action, kind: str, detail: str = "") -> None:
    """The Note of callers that keep no log."""

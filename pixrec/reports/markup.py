"""Builds HTML in which everything that is not an element is text."""

import html

from pixrec.reports.canvas import shortened

_LONGEST_NAME = 80


class Html(str):
    """Markup that `tag` made. Any other string is escaped."""

    __slots__ = ()


def tag(name: str, *children: object, **attributes: object) -> Html:
    """`tag("p.note", "text", data_id=3)` gives <p class="note" data-id="3">text</p>."""
    name, *classes = name.split(".")
    given = ({"class": " ".join(classes)} if classes else {}) | attributes
    opening = name + "".join(f' {key.replace("_", "-")}="{html.escape(str(value))}"' for key, value in given.items())
    return Html(f"<{opening}>" if name == "img" else f"<{opening}>{joined(*children)}</{name}>")


def joined(*children: object) -> Html:
    return Html("".join(each if isinstance(each, Html) else html.escape(str(each)) for each in children))


def name_of(text: str) -> str:
    """A user's name for something, at a length that keeps the page small."""
    return shortened(text, _LONGEST_NAME)

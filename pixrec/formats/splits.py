"""The names of splits."""

import re

DEFAULT_SPLIT = "train"

_SPLIT_WORD = re.compile(
    r"(?<![a-z])(trainval|training|train|minival|validation|valid|val|test[-_]?dev|testing|test|unlabell?ed)(?![a-z])"
)


def split_in(*names: str) -> str | None:
    """The split that the first telling name mentions: "train" for instances_train2017.json."""
    for name in names:
        if words := _SPLIT_WORD.findall(name.lower()):
            return str(words[-1]).replace("-", "_")
    return None

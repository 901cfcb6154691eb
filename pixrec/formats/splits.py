"""The names of splits."""

import functools
import re
from collections.abc import Mapping, Sequence

from pixrec.errors import InputError

DEFAULT_SPLIT = "train"

_WORDS = r"(trainval|training|train|minival|validation|valid|val|test[-_]?dev|testing|test|unlabell?ed)"
_SPLIT_WORD = re.compile(rf"(?<![a-z]){_WORDS}(?![a-z])")
_SPLIT_NAME = re.compile(rf"{_WORDS}[-_ ]?(\d*|set|data|images)")
_SYNONYMS = {"training": "train", "validation": "val", "valid": "val", "minival": "val", "testing": "test"}


def split_in(*names: str) -> str | None:
    """The split that the first telling name mentions: "train" for instances_train2017.json."""
    for name in names:
        if words := _SPLIT_WORD.findall(name.lower()):
            return str(words[-1]).replace("-", "_")
    return None


def split_named(name: str) -> str | None:
    """The split that is all there is to a name: "val" for val2017, but none for test_tubes."""
    return split_in(name) if _SPLIT_NAME.fullmatch(name.lower()) else None


@functools.lru_cache(maxsize=4096)
def split_of_folder(folder: str) -> str | None:
    """The split of a relative folder. A part that is nothing but a split's name counts first."""
    parts = folder.split("/")
    return next(filter(None, map(split_named, parts)), None) or split_in(*reversed(parts))


def as_split_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text.strip().lower()).strip("_-")


def same_split(first: str | None, second: str | None) -> bool:
    return _SYNONYMS.get(first or "", first) == _SYNONYMS.get(second or "", second)


def chosen[T](splits: Mapping[str, T], wanted: str | None) -> dict[str, T]:
    """`wanted` picks one of several splits, or names the only one."""
    if wanted is None or not splits:
        return dict(splits)
    fitting = [name for name in splits if len(splits) == 1 or same_split(name, wanted)]
    if not fitting:
        raise InputError(f"There is no split {wanted!r}. Pass --split= one of {', '.join(splits)}, or leave it out.")
    return {wanted: splits[wanted if wanted in splits else fitting[0]]}


def without_unions[T](sets: Mapping[str, set[T]]) -> dict[str, set[T]]:
    """Takes out of a set such as trainval what the sets within it hold, so that nothing is written twice."""
    kept = {}
    for name, members in sets.items():
        is_plain = split_named(name) not in (None, "trainval")
        within = [
            other
            for other_name, other in sets.items()
            if other < members or (other == members and split_named(other_name) not in (None, "trainval"))
        ]
        if rest := members if is_plain else members.difference(*within):
            kept[name] = rest
    return kept


def of_files(files: Sequence[str], default: str) -> tuple[dict[str, list[str]], list[str]]:
    """Annotation files by the split in their names or folders, and those to leave out.

    A file that names no split, beside one for training, holds the whole from which the splits were cut.
    """
    named = {file: split_in(file.rpartition("/")[2]) or split_of_folder(file.rpartition("/")[0]) for file in files}
    has_training = any(same_split(split, DEFAULT_SPLIT) for split in named.values())
    has_parts = has_training and any(same_split(split, "val") for split in named.values())
    left_out = [
        file for file, split in named.items() if (has_parts if split == "trainval" else has_training and not split)
    ]
    by_split: dict[str, list[str]] = {}
    for file in sorted(named.keys() - left_out, key=lambda file: (not same_split(named[file], DEFAULT_SPLIT), file)):
        by_split.setdefault(named[file] or default, []).append(file)
    return by_split, left_out


def with_siblings(found: Sequence[str], files: Sequence[str]) -> list[str]:
    """Adds val.json to train.json even if it looks like nothing known, so that it fails rather than goes missing."""
    patterns = set(map(pattern_of, found))
    return sorted({*found, *(file for file in files if pattern_of(file) in patterns)})


def pattern_of(name: str) -> str:
    """What seg_train and seg_test have in common."""
    return _SPLIT_WORD.sub("*", name.lower())

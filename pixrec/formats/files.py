"""Finds the files that annotations name, and never outside the folder that the user gave."""

import collections
import functools
import posixpath
import unicodedata
import urllib.parse
from collections.abc import Sequence
from typing import NamedTuple

from pixrec.records import storage


class Match(NamedTuple):
    path: str
    """Empty if there is a problem."""
    problem: str = ""
    is_exact: bool = True


class Folder:
    """The files below one folder, listed once. A name can only ever match one of those."""

    def __init__(self, root: str, files: Sequence[str] | None = None) -> None:
        self.root = root
        self.files = storage.walk(root) if files is None else files

    def match(self, names: Sequence[str]) -> list[Match]:
        """Finds each name as it stands or, failing that, by the longest ending that only one file shares.

        Backslashes, letter case, Unicode form and URL escapes are allowed for.
        """
        exact = set(self.files)
        found = [[name] if name in exact else self._candidates(name) for name in names]
        # Two different names that land on one file are two images, of which one is missing.
        claims = collections.defaultdict(set)
        for name, files in zip(names, found, strict=True):
            if len(files) == 1 and files[0] != name:
                claims[files[0]].add(_parts(name))
        for name in claims.keys() & names:
            claims[name].add(_parts(name))
        return [self._judge(name, files, claims) for name, files in zip(names, found, strict=True)]

    def _judge(self, name: str, files: list[str], claims: dict[str, set[tuple[str, ...]]]) -> Match:
        if not files:
            return Match("", f"there is no such file in or below {self.root}. Check --images.")
        if len(files) > 1:
            shown = ", ".join(files[:4]) + (", ..." if len(files) > 4 else "")
            return Match("", f"it could be any of {shown} in {self.root}. Point --images at the right folder.")
        path = storage.join(self.root, files[0])
        if files[0] == name or _parts(files[0]) == _parts(name):
            return Match(path)
        if len(claims[files[0]]) > 1:
            return Match("", f"there is no such file in {self.root}, and {files[0]} also fits another entry.")
        return Match(path, is_exact=False)

    def _candidates(self, name: str) -> list[str]:
        for spelling in (name, urllib.parse.unquote(name), urllib.parse.unquote(name.partition("?")[0])):
            parts = _parts(spelling)
            for length in range(min(len(parts), self._depth), 0, -1):
                if files := self._by_ending.get(parts[-length:]):
                    # A file whose whole path is that ending beats one that lies deeper.
                    whole = [file for file in files[:2] if len(_parts(file)) == length]
                    return whole if whole and length == len(parts) else files
        return []

    @functools.cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[str]]:
        by_ending = collections.defaultdict(list)
        for file in sorted(self.files, key=lambda file: file.count("/")):
            parts = _parts(file)
            for start in range(len(parts)):
                by_ending[parts[start:]].append(file)
        return by_ending

    @functools.cached_property
    def _depth(self) -> int:
        return max(map(len, self._by_ending), default=0)


def _parts(name: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFC", name.strip()).casefold().replace("\\", "/")
    return tuple(posixpath.normpath(plain).split("/"))

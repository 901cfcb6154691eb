"""Finds the files that annotations name, and never outside the folder that the user gave."""

import collections
import functools
import posixpath
import re
import unicodedata
import urllib.parse
from collections.abc import Sequence
from typing import NamedTuple

from pixrec.formats.splits import same_split, split_of_folder
from pixrec.records import storage

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".avif", ".heic", ".heif"),
)
"""HEIC cannot be read, but a photo must fail by name rather than be passed over."""

_HIDDEN = re.compile(r"/(?:\.|__MACOSX/)")
_PROBES = 8


class Match(NamedTuple):
    path: str
    """Empty if there is a problem."""
    problem: str = ""
    is_exact: bool = True


class Folder:
    """The files below one folder, listed once. A name can only ever match one of those."""

    def __init__(self, root: str, files: Sequence[str] | None = None) -> None:
        self.root = root
        if files is not None:
            self.files = files

    @functools.cached_property
    def files(self) -> Sequence[str]:
        return storage.walk(self.root)

    @functools.cached_property
    def visible(self) -> Sequence[str]:
        """Without hidden files, and without records that were written into the dataset's folder."""
        outputs = tuple(
            file.removesuffix("manifest.json")
            for file in self.files
            if file.endswith("/manifest.json") and storage.is_folder(self.path(f"{folder_of(file)}/index"))
        )
        return [file for file in self.files if not (_HIDDEN.search("/" + file) or file.startswith(outputs))]

    @property
    def hidden(self) -> list[str]:
        return [file for file in self.files if _HIDDEN.search("/" + file) and "/.pixrec" not in "/" + file]

    @functools.cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        by_suffix = collections.defaultdict(list)
        for file in self.visible:
            by_suffix[file[file.rfind(".") :].lower()].append(file)
        return by_suffix

    def ending(self, *suffixes: str) -> list[str]:
        """The visible files with one of these suffixes, in any letter case."""
        return sorted(file for suffix in suffixes for file in self._by_suffix.get(suffix, ()))

    def has(self, *suffixes: str) -> bool:
        return not self._by_suffix.keys().isdisjoint(suffixes)

    def path(self, file: str) -> str:
        return f"{self.root.rstrip('/')}/{file}"

    def head(self, file: str, size: int = 1 << 14) -> bytes:
        """The start of a text file, in which ASCII can be searched for whether it is UTF-8 or UTF-16."""
        return storage.read_range(self.path(file), 0, size).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")

    def match(self, names: Sequence[str], *, near: str = "", split: str | None = None) -> list[Match]:
        """Finds each name as it stands or, failing that, by the longest ending that only one file shares.

        Backslashes, letter case, Unicode form and URL escapes are allowed for.

        Args:
            names: As an annotation file gives them.
            near: The path of that file's folder. Names that fit several folders are taken from the nearest.
            split: Or else from the folder of this split.
        """
        exact = set(self.files)
        if names and (base := self._base(names, exact, near, split)):
            inside = Folder(self.path(base[:-1]), [file[len(base) :] for file in self.files if file.startswith(base)])
            matches = inside.match(names)
            if all(match.path for match in matches) or same_split(split_of_folder(base), split or "?"):
                return matches
            return [own if own.path else other for own, other in zip(matches, self.match(names), strict=True)]
        found = [[name] if name in exact else self._candidates(name) for name in names]
        # Two different names that land on one file are two images, of which one is missing.
        claims = collections.defaultdict(set)
        for name, files in zip(names, found, strict=True):
            if len(files) == 1 and files[0] != name:
                claims[files[0]].add(_parts(name))
        for name in claims.keys() & names:
            claims[name].add(_parts(name))
        return [self._judge(name, files, claims) for name, files in zip(names, found, strict=True)]

    def _base(self, names: Sequence[str], exact: set[str], near: str, split: str | None) -> str:
        """The subfolder, with its slash, that the names start from, if just one suggests itself."""
        probes = names[:: len(names) // _PROBES + 1]
        beside = near[len(self.root) + 1 :] + "/" if near.startswith(self.root + "/") else ""
        if any(beside + name in exact for name in probes):
            return beside
        if not (near or split) or any(name in exact for name in probes):
            return ""
        endings = tuple("/" + name.replace("\\", "/").rpartition("/")[2] for name in probes)
        folders = {folder_of(file) + "/" for file in self.visible if file.endswith(endings)}
        nested = {each for name in probes if (each := folder_of(name.replace("\\", "/")))}
        bases = {next((f[: -len(n) - 1] for n in nested if f"/{f}".endswith(f"/{n}/")), f) for f in folders}
        own = {base for base in bases if split and same_split(split_of_folder(base), split)} or bases
        # Of batch1/images and batch2/images, the annotations in batch1/annotations mean the first.
        shared = {base: len(posixpath.commonpath([base, beside])) for base in own}
        nearest = [base for base in own if shared[base] == max(shared.values())]
        return nearest[0] if len(nearest) == 1 else ""

    def _judge(self, name: str, files: list[str], claims: dict[str, set[tuple[str, ...]]]) -> Match:
        if not files:
            return Match("", f"there is no such file in or below {self.root}. Check --images.")
        if len(files) > 1:
            return Match("", f"it could be any of {listed(files)} in {self.root}. Point --images at the right folder.")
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


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def stem_of(file: str) -> str:
    name = file.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def samples(files: Sequence[str], each: int = 3) -> list[str]:
    """The first few files of each folder, which tell what the rest are."""
    by_folder = collections.defaultdict(list)
    for file in files:
        by_folder[folder_of(file)].append(file)
    return [file for its_files in list(by_folder.values())[:200] for file in its_files[:each]]


def listed(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _parts(name: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFC", name.strip()).casefold().replace("\\", "/")
    return tuple(posixpath.normpath(plain).split("/"))

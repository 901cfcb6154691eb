"""File names for exported images. They come from records, so they can hold anything."""

import posixpath
import re
import unicodedata

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_ENDINGS = {"jpeg": (".jpg", ".jpeg"), "png": (".png",)}
_LONGEST_PART, _DEEPEST = 200, 4


class Names:
    """Hands out relative paths that stay in their folder, and that differ even where letter case does not count."""

    def __init__(self) -> None:
        self._files: set[str] = set()
        self._folders: set[str] = set()

    def claim(self, given: str, fallback: str, format: str) -> str:
        """The name ends as the format's files do, unless `format` is empty."""
        path = given.replace("\\", "/")
        parts = [part for part in path.split("/") if part.strip(". ")]
        # Of a path that is absolute or climbs, the folders mean nothing here.
        is_foreign = path.startswith("/") or ":" in path or ".." in path.split("/")
        *folders, name = [_plain(part) for part in parts[-(1 if is_foreign else _DEEPEST) :]] or [fallback]
        stem, ending = posixpath.splitext(name)
        if format and ending.lower() not in (endings := _ENDINGS[format]):
            stem, ending = (stem if ending[1:].isalpha() else name), endings[0]
        above = {_folded("/".join(folders[: depth + 1])) for depth in range(len(folders))}
        if not above.isdisjoint(self._files):
            folders, above = [], set()
        self._folders |= above
        while _folded(path := "/".join([*folders, stem + ending])) in self._files or _folded(path) in self._folders:
            stem = f"{stem}-{fallback}"
        self._files.add(_folded(path))
        return path


def _plain(part: str) -> str:
    plain = _UNSAFE.sub("_", part).encode()[-_LONGEST_PART:].decode(errors="ignore").rstrip(". ") or "_"
    return f"_{plain}" if _DEVICE.fullmatch(plain) else plain


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()

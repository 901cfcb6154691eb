"""Packs the installed pixrec as a wheel. Workers cannot fetch it, and the checkout may be long gone."""

import base64
import hashlib
import importlib.metadata
import pathlib
import re
import zipfile

from pixrec.errors import InputError
from pixrec.version import VERSION

_PACKAGE = pathlib.Path(__file__).parents[1]
_FILESYSTEMS = ("gcsfs", "s3fs")
_WHEEL_FILE = "Wheel-Version: 1.0\nGenerator: pixrec\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build(folder: str, *, pinned: bool) -> str:
    """Returns the wheel's path. If `pinned`, it asks for the versions installed here, which write the same bytes."""
    paths = sorted(path for path in _PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    files = {path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes() for path in paths}
    info = f"pixrec-{VERSION}.dist-info"
    requirements = "".join(f"Requires-Dist: {each}\n" for each in _requirements(pinned))
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: pixrec\nVersion: {VERSION}\n{requirements}".encode()
    files[f"{info}/WHEEL"] = _WHEEL_FILE.encode()
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    wheel = pathlib.Path(folder, f"pixrec-{VERSION}-py3-none-any.whl")
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return str(wheel)


def _requirements(pinned: bool) -> list[str]:
    try:
        declared = importlib.metadata.requires("pixrec") or []
    except importlib.metadata.PackageNotFoundError:
        raise InputError(
            "pixrec has to be installed to be sent to workers. Run pip install . in its checkout."
        ) from None
    installed = {each.name.lower().replace("_", "-"): each.version for each in importlib.metadata.distributions()}
    wanted = [each for each in declared if "extra ==" not in each] + [
        each for each in _FILESYSTEMS if each in installed
    ]
    by_name = {re.split(r"[^\w.-]", each)[0].lower(): each for each in wanted}
    # The workers' Beam comes with their container, and must not be replaced.
    del by_name["apache-beam"]
    return [f"{name}=={installed[name]}" if pinned and name in installed else each for name, each in by_name.items()]


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()

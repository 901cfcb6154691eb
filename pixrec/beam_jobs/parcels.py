"""Hands the plan to the workers through the output folder. A job graph is limited to a few megabytes."""

import contextlib
import hashlib
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from typing import Any, NamedTuple

import cloudpickle

from pixrec.errors import DatasetError
from pixrec.records import storage


class Ticket(NamedTuple):
    """Travels in the job graph. Only the very bytes that it was made for are ever unpickled."""

    path: str
    sha256: str


def send(folder: str, content: object, *, dry_run: bool = False) -> Ticket:
    pickled = cloudpickle.dumps(content)
    digest = hashlib.sha256(pickled).hexdigest()
    ticket = Ticket(storage.join(folder, f"{digest[:32]}.parcel"), digest)
    if not dry_run:
        storage.write(ticket.path, pickled)
    return ticket


def collect(ticket: Ticket) -> Any:
    """The parcel's content, or None if it has been cleared away, as it is once the dataset is published."""
    if not storage.is_file(ticket.path):
        return None
    pickled = storage.read(ticket.path)
    if hashlib.sha256(pickled).hexdigest() != ticket.sha256:
        raise DatasetError(f"{ticket.path} was changed after the job was submitted. Run the same command again.")
    return pickle.loads(pickled)


@contextlib.contextmanager
def including_users_modules() -> Iterator[None]:
    """Packs code from modules that are not installed, and so are not on the workers, into the parcels."""
    installed = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
    loose = [
        module
        for name, module in list(sys.modules.items())
        if "." not in name
        and name not in ("pixrec", "__main__", *cloudpickle.list_registry_pickle_by_value())
        and getattr(module, "__name__", None) == name
        and (file := getattr(module, "__file__", None))
        and "site-packages" not in file
        and not file.startswith(installed)
    ]
    for module in loose:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)

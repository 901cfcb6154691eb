"""Digests that tell whether two runs would write the same thing.

Pickles cannot serve: they differ from run to run for equal objects, and stay the same when code changes.
"""

import copyreg
import functools
import hashlib
import os
import types
from typing import Any

import msgspec
import numpy as np

_PLAIN = (str, bytes, int, float, bool, type(None))


def of_data(value: Any) -> str:
    """The digest of plain data, such as items. It runs at the speed of memory."""
    return hashlib.sha256(msgspec.msgpack.encode(value, enc_hook=_described, order="deterministic")).hexdigest()


def of_code(value: Any) -> str:
    """The digest of functions and of objects that have behaviour, such as transforms."""
    return of_data(_described(value))


def _described(value: Any, within: tuple[int, ...] = ()) -> Any:
    """The value as plain data. Users' functions and classes count with their code."""
    if type(value) in _PLAIN:
        return repr(value) if isinstance(value, int) else value
    if id(value) in within:
        return "..."
    describe = functools.partial(_described, within=(*within, id(value)))
    if isinstance(value, list | tuple):
        return [describe(each) for each in value]
    if isinstance(value, dict):
        return [[describe(key), describe(each)] for key, each in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(of_data(describe(each)) for each in value)
    if isinstance(value, np.ndarray | np.generic):
        return [value.dtype.str, value.shape, describe(value.tolist()) if value.dtype == object else value.tobytes()]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, types.ModuleType):
        return value.__name__
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, describe(value.co_consts)]
    if isinstance(value, types.FunctionType | type):
        is_ours = value.__module__.partition(".")[0] in ("pixrec", "builtins", "copyreg")
        return [value.__qualname__, None if is_ours else describe(_behaviour(value))]
    if isinstance(value, types.MethodType):
        return describe([value.__func__, value.__self__])
    try:
        reduced: Any = copyreg.dispatch_table.get(type(value), lambda each: each.__reduce_ex__(4))(value)
    except TypeError:
        return describe(type(value))
    return describe([list(part) if hasattr(part, "__next__") else part for part in reduced])


def _behaviour(value: types.FunctionType | type) -> list[Any]:
    if isinstance(value, type):
        members = [
            each
            for base in value.__mro__[:-1]
            for name, each in vars(base).items()
            if name == "__call__" or not name.startswith("__")
        ]
        return [each for each in members if isinstance(each, (types.FunctionType, *_PLAIN))]
    # A script keeps its parameters in globals. Those of other modules are beyond what can be followed.
    used = [value.__globals__.get(name) for name in value.__code__.co_names]
    own = [
        each
        for each in used
        if isinstance(each, (*_PLAIN, tuple, list, dict)) or getattr(each, "__module__", "") == value.__module__
    ]
    closure = [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, own]

"""Transforms as plain data: read from YAML, and described for the manifest in the same form."""

import dataclasses
import difflib
import functools
from collections.abc import Mapping
from typing import Any

from pixrec import transforms
from pixrec.errors import InputError, about
from pixrec.records import storage
from pixrec.transforms.base import UNCHECKED, Step, Steps, Transform
from pixrec.transforms.compose import Compose
from pixrec.transforms.resizing import Resize

MAX_BYTES = 1 << 16
MAX_DEPTH = 32
MAX_VALUES = 20_000
"""With every alias written out."""

_EXAMPLE = 'a list of steps such as "- Resize: {max_side: 1024}"'


def from_flags(path: storage.PathLike | None, max_side: int | None) -> Compose:
    """What --transform and --max_side ask for. The limit comes last, so that it holds for what is written."""
    return Compose([load(path) if path else [], Resize(max_side=max_side) if max_side else []])


def load(path: storage.PathLike) -> Compose:
    """Reads a YAML (or JSON) list of steps. Each is a transform's name, alone or with its options."""
    file = storage.absolute(path)
    with storage.open_file(file) as stream:
        text = stream.read(MAX_BYTES + 1)
    with about(file):
        if len(text) > MAX_BYTES:
            raise InputError(f"the file is over the limit of {MAX_BYTES:,} bytes. It should hold {_EXAMPLE}.")
        return from_data(_parsed(text))


def _parsed(text: bytes) -> Any:
    import yaml

    try:
        # Events come without recursion, so they can be counted before anything is built.
        opened: list[tuple[str | None, int]] = []
        sizes: dict[str | None, int] = {}
        count = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, count))
                sizes[event.anchor] = MAX_VALUES  # An alias within its own anchor never ends.
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, start = opened.pop()
                sizes[anchor] = count - start
            count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if len(opened) > MAX_DEPTH or count > MAX_VALUES:
                raise InputError(f"the file is over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values.")
        _refuse_repeated_keys(yaml.compose(text, yaml.SafeLoader))
        return yaml.safe_load(text)
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:
        reason = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise InputError(f"not valid YAML: {reason}") from None


def _refuse_repeated_keys(node: Any) -> None:
    """YAML would keep the last, and so lose a step or an option without a word."""
    if node is None or node.id == "scalar":
        return
    seen = set()
    for child in node.value:
        if node.id == "mapping":
            key, child = child
            if (name := str(key.value)) in seen:
                raise InputError(f"line {key.start_mark.line + 1}: {name} is given twice. Begin each step with a dash.")
            seen.add(name)
        _refuse_repeated_keys(child)


def from_data(steps: Any) -> Compose:
    """The transform that a parsed file, or a manifest's record of one, describes."""
    if isinstance(steps, dict):
        is_wrapped = len(steps) == 1 and str(*steps).lower() in ("transforms", "transform", "steps")
        steps = next(iter(steps.values())) if is_wrapped else [{name: each} for name, each in steps.items()]
    if not isinstance(steps, list) or not steps:
        raise InputError(f"expected {_EXAMPLE}, but found {steps or 'nothing'!s:.80}.")
    built = []
    for number, step in enumerate(steps, start=1):
        with about(f"step {number}"):
            built.append(from_data(step) if isinstance(step, list) else _step(step))
    return Compose(built)


def _step(step: Any) -> Step:
    if not isinstance(step, str) and not (isinstance(step, dict) and len(step) == 1):
        raise InputError(f"expected one name with its options indented below it, but found {step!r:.80}.")
    name, options = (step, None) if isinstance(step, str) else next(iter(step.items()))
    classes = {
        each: value
        for each in transforms.__all__
        if isinstance(value := getattr(transforms, each), type)
        and issubclass(value, Transform)
        and dataclasses.is_dataclass(value)
    }
    kind: Any = classes[_one_of(name, list(classes), "transform")]
    if issubclass(kind, Compose):
        composed: Step = kind(from_data(options))
        return composed
    fields = [field for field in dataclasses.fields(kind) if field.metadata != UNCHECKED]
    if options is not None and not isinstance(options, dict):
        if not fields or fields[0].kw_only:
            raise InputError(f"{kind.__name__} takes options by name, but found {options!r:.80}.")
        options = {fields[0].name: options}
    names = [field.name for field in fields]
    given = {_one_of(key, names, f"option of {kind.__name__}"): value for key, value in (options or {}).items()}
    if missing := [field.name for field in fields if field.default is dataclasses.MISSING and field.name not in given]:
        raise InputError(f"{kind.__name__} needs {' and '.join(missing)}.")
    built: Step = kind(**given)
    return built


def _one_of(name: object, known: list[str], what: str) -> str:
    """Letter case, dashes and underscores do not matter."""

    def plain(text: object) -> str:
        return str(text).lower().replace("_", "").replace("-", "")

    by_plain = {plain(each): each for each in known}
    if plain(name) in by_plain:
        return by_plain[plain(name)]
    close = difflib.get_close_matches(plain(name), by_plain, n=1)
    hint = f"Did you mean {by_plain[close[0]]}?" if close else f"There are: {', '.join(known) or 'none'}."
    raise InputError(f"{name!r:.80} is no {what}. {hint}")


def to_data(transform: Steps) -> list[Any]:
    """The steps with all their options, as JSON holds them. Your own functions and classes appear by name."""
    return [_described(step) for step in Compose(transform)]


def _described(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Compose):
        return {type(value).__name__: [_described(step) for step in value]}
    if isinstance(value, list | tuple) and not any(isinstance(each, Mapping) for each in value):
        return [_described(each) for each in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = dataclasses.fields(value)
        return {type(value).__name__: {field.name: _described(getattr(value, field.name)) for field in fields}}
    if isinstance(value, functools.partial):
        return {str(_described(value.func)): {name: _described(each) for name, each in value.keywords.items()}}
    return getattr(value, "__qualname__", type(value).__qualname__)

"""The base of feature specs."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from pixrec.errors import InputError
from pixrec.features.layouts import AnyLayout, Context, prefixed


@dataclasses.dataclass(frozen=True, kw_only=True)
class Spec:
    """Says how one value is stored. With a prefix P, every key K becomes P/K.

    To define one, subclass this as a frozen dataclass and give `layouts`. With one layout the value is that
    layout's own, and with several it is a mapping; override `to_fields` and `from_fields` for another type.

        @dataclasses.dataclass(frozen=True, kw_only=True)
        class Gps(Spec):
            def layouts(self):
                return {"position": layouts.Array("gps/position", "float64", (2,))}
    """

    prefix: str = ""

    registry: ClassVar[dict[str, type[Spec]]] = {}
    """The specs defined in this process. A stored schema is only ever looked up here, never imported."""

    def __init_subclass__(cls) -> None:
        Spec.registry[cls.type_name()] = cls

    @classmethod
    def type_name(cls) -> str:
        return cls.__name__ if cls.__module__.startswith("pixrec.") else f"custom.{cls.__name__}"

    def default_name(self) -> str:
        """What a sample calls the value, apart from the prefix, unless the schema says otherwise."""
        return type(self).__name__.lower()

    @property
    def name(self) -> str:
        return prefixed(self.prefix, self.default_name())

    def layouts(self) -> Mapping[str, AnyLayout]:
        """The spec's fields by name, with keys that have no prefix."""
        raise NotImplementedError

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        """Takes a value apart. A field that is None or missing is not written."""
        names = list(self.layouts())
        if len(names) == 1:
            return {names[0]: value}
        if not isinstance(value, Mapping) or not set(value) <= set(names):
            raise InputError(f"expected a mapping with the fields {names}, but found {value!r:.80}")
        return value

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> Any:
        """Puts a value together. Absent fields are None, but at least one is present."""
        return next(iter(fields.values())) if len(fields) == 1 else dict(fields)

    def merged(self, other: Spec) -> Spec | None:
        """A spec that reads what either wrote, or None if there is none."""
        return self if self == other else None


@dataclasses.dataclass(frozen=True, kw_only=True)
class UnknownSpec(Spec):
    """Reads, by its stored layouts, the fields of a spec whose class this process has not defined."""

    stored_type: str
    stored_options: dict[str, Any]
    stored_layouts: dict[str, AnyLayout]

    def layouts(self) -> Mapping[str, AnyLayout]:
        return self.stored_layouts


@dataclasses.dataclass(frozen=True, kw_only=True)
class SingleField(Spec):
    """A spec whose value is that of its one layout."""

    def layout(self) -> AnyLayout:
        raise NotImplementedError

    def layouts(self) -> Mapping[str, AnyLayout]:
        return {"value": self.layout()}

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        return {"value": value}

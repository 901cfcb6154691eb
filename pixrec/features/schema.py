"""A named set of specs, which turns samples into records and back."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from pixrec import values
from pixrec.codecs.header import Size
from pixrec.errors import InputError, about
from pixrec.features.layouts import AnyLayout, Context
from pixrec.features.rasters import Image
from pixrec.features.spec import Spec, UnknownSpec
from pixrec.records.example import Kind, Record


class StoredSpec(msgspec.Struct):
    """A spec as JSON. With its layouts, a reader can do without its class."""

    type: str
    options: dict[str, Any]
    layouts: dict[str, AnyLayout]


class KeyOwners(dict[str, str]):
    """Which feature writes each key."""

    def claim(self, name: str, keys: Iterable[str]) -> None:
        claimed = dict.fromkeys(keys, name)
        if taken := [key for key in claimed if key in self]:
            raise InputError(f"{taken[0]} is written twice, by {self[taken[0]]!r} and by {name!r}. Give one a prefix.")
        self.update(claimed)


class Schema(Mapping[str, Spec]):
    """Specs by name. No two may write the same key.

        Schema([Image(), Objects(masks=True), Depth(prefix="lidar")])  # "image", "objects", "lidar/depth"
        Schema(photo=Image(), age=Ints("person/age", shape=()))

    Attributes:
        layouts: The fields of each spec, with their keys prefixed.
        kinds: Every key that may be written.
    """

    def __init__(self, specs: Mapping[str, Spec] | Iterable[Spec] = (), /, **named: Spec) -> None:
        self._specs: dict[str, Spec] = {}
        self._images: dict[str, str] = {}
        self._owners = KeyOwners()
        self.layouts: dict[str, dict[str, AnyLayout]] = {}
        self.kinds: dict[str, Kind] = {}
        given = specs.items() if isinstance(specs, Mapping) else [(spec.name, spec) for spec in specs]
        for name, spec in (*given, *named.items()):
            self._add(name, spec)

    def _add(self, name: str, spec: Spec) -> None:
        layouts = {field: layout.with_prefix(spec.prefix) for field, layout in spec.layouts().items()}
        for layout in layouts.values():
            self._owners.claim(name, kinds := layout.keys())
            self.kinds |= kinds
        if name in self._specs:
            raise InputError(f"two specs are named {name!r}. Name them in the call, as in Schema(a=..., b=...).")
        self._specs[name], self.layouts[name] = spec, layouts
        if isinstance(spec, Image):
            self._images[spec.prefix] = name

    def __getitem__(self, name: str) -> Spec:
        return self._specs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._specs)

    def __len__(self) -> int:
        return len(self._specs)

    def __repr__(self) -> str:
        return f"Schema({self._specs})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, (self._specs,)

    def replace(self, specs: Mapping[str, Spec | None]) -> Schema:
        """A copy with some specs added, changed or, where they are None, removed."""
        return Schema({name: spec for name, spec in {**self._specs, **specs}.items() if spec is not None})

    def merged(self, other: Schema) -> Schema:
        """A schema that reads what either wrote."""
        shared = {name: self[name].merged(spec) for name, spec in other.items() if name in self}
        for name, spec in shared.items():
            if spec is None:
                raise InputError(f"{name!r} is {self[name]} in one and {other[name]} in the other")
        return self.replace({**other, **shared})

    def image_name(self, name: str) -> str | None:
        """The image that a feature lies on: the one with the same prefix, else the one with none."""
        return self._images.get(self._specs[name].prefix, self._images.get(""))

    def encode(self, sample: Mapping[str, Any], context: Context | None = None) -> Record:
        """Writes the sample's values. Those that it lacks are left out; one with no spec is an error."""
        context = context or Context()
        given = dict(sample.items())
        if unknown := given.keys() - self._specs.keys():
            raise InputError(f"the schema has no spec for {sorted(unknown)}; it has {list(self)}")
        sizes = {}
        for prefix, name in self._images.items():
            if (image := given.get(name)) is not None:
                given[name] = image = image if isinstance(image, values.Image) else values.Image(image).upright()
                sizes[prefix] = image.size

        record = Record()
        object_counts: dict[str, int] = {}
        for name, value in given.items():
            if value is None:
                continue
            spec, layouts = self._specs[name], self.layouts[name]
            _place(context, spec, sizes)
            with about("" if getattr(value, "path", "") else name):
                if isinstance(value, values.Instances):
                    count = object_counts.setdefault(spec.prefix, len(value))
                    if count != len(value):
                        raise InputError(f"there are {len(value)} objects here, but {count} under the same prefix")
                for field, field_value in spec.to_fields(value, context).items():
                    if field_value is not None and field in layouts:
                        layouts[field].write(record, field_value, context)
        return record

    def decode(
        self, record: Record, *, key: str = "", names: Iterable[str] | None = None, measure: bool = False
    ) -> values.Sample:
        """Reads the values that the record has, or only those in `names`. No pixels are decoded yet.

        With `measure`, an image's size comes from its own header, since other writers' stated sizes can be wrong.
        """
        context = Context()
        sizes = {prefix: size for prefix, name in self._images.items() if (size := self._size(record, name, measure))}
        found = {}
        for name in self._specs if names is None else names:
            spec = self._specs[name]
            _place(context, spec, sizes)
            with about(name):
                fields = {field: layout.read(record, context) for field, layout in self.layouts[name].items()}
                if any(field is not None for field in fields.values()):
                    found[name] = spec.from_fields(fields, context)
        return values.Sample(found, key=key)

    def _size(self, record: Record, name: str, measure: bool) -> Size | None:
        picture: Any = self.layouts[name]["value"]
        size: Size | None = picture.stored_size(record)
        if (size is None or measure) and (image := picture.read(record, Context())) is not None:
            with contextlib.suppress(InputError) if size else about(name):
                size = image.size
        return size

    def to_stored(self) -> dict[str, StoredSpec]:
        return {name: _store(spec) for name, spec in self.items()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, StoredSpec]) -> Schema:
        return cls({name: _restore(spec) for name, spec in stored.items()})

    def to_json(self) -> str:
        return json.dumps(msgspec.to_builtins(self.to_stored()), indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> Schema:
        try:
            return cls.from_stored(msgspec.json.decode(text, type=dict[str, StoredSpec]))
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"not a pixrec schema: {error}") from None


def _place(context: Context, spec: Spec, sizes: Mapping[str, Size]) -> None:
    context.has_own_image = spec.prefix in sizes
    context.size = sizes.get(spec.prefix) or sizes.get("")


def _store(spec: Spec) -> StoredSpec:
    if isinstance(spec, UnknownSpec):
        return StoredSpec(spec.stored_type, spec.stored_options, spec.stored_layouts)
    # Through JSON, so that a schema that was read back compares equal.
    options = msgspec.json.decode(msgspec.json.encode(spec))
    return StoredSpec(spec.type_name(), options, dict(spec.layouts()))


def _restore(stored: StoredSpec) -> Spec:
    if (known := Spec.registry.get(stored.type)) is not None:
        try:
            spec = msgspec.convert(stored.options, known)
            if spec.layouts() == stored.layouts:
                return spec
        except msgspec.ValidationError, NotImplementedError:
            pass
    # The class is absent or has changed. The stored layouts still say what the records hold.
    return UnknownSpec(
        prefix=str(stored.options.get("prefix", "")),
        stored_type=stored.type,
        stored_options=stored.options,
        stored_layouts=stored.layouts,
    )

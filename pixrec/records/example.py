"""The tf.train.Example message, built on the protobuf runtime alone."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from pixrec.errors import InputError
from pixrec.limits import MAX_EXAMPLE_BYTES

Kind = Literal["bytes_list", "float_list", "int64_list"]


def _example_class() -> Any:
    """Declares the message in a pool of its own, where it cannot clash with TensorFlow's."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    feature = file.message_type.add(name="Feature", oneof_decl=[{"name": "kind"}])
    element_types = {"Bytes": field.TYPE_BYTES, "Float": field.TYPE_FLOAT, "Int64": field.TYPE_INT64}
    for number, (name, element_type) in enumerate(element_types.items(), start=1):
        values = file.message_type.add(name=f"{name}List")
        values.field.add(name="value", number=1, type=element_type, label=field.LABEL_REPEATED)
        feature.field.add(name=f"{name.lower()}_list", number=number, type_name=values.name, oneof_index=0)

    features = file.message_type.add(name="Features")
    entry = features.nested_type.add(name="FeatureEntry", options={"map_entry": True})
    entry.field.add(name="key", number=1, type=field.TYPE_STRING)
    entry.field.add(name="value", number=2, type_name="Feature")
    features.field.add(name="feature", number=1, type_name=entry.name, label=field.LABEL_REPEATED)
    file.message_type.add(name="Example").field.add(name="features", number=1, type_name="Features")

    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


_Example = _example_class()


class Record:
    """One Example: a map from keys to lists of bytes, floats or integers."""

    __slots__ = ("_features", "_message")

    def __init__(self) -> None:
        self._message = _Example()
        self._features = self._message.features.feature

    @classmethod
    def parse(cls, serialized: bytes) -> Self:
        record = cls()
        record.update(serialized)
        return record

    def update(self, serialized: bytes) -> None:
        """Takes in the keys of a serialised Example, which replace any of the same name."""
        try:
            self._message.MergeFromString(serialized)
        except message.DecodeError:
            raise InputError("the record is not a tf.train.Example") from None

    def serialize(self, max_bytes: int = MAX_EXAMPLE_BYTES) -> bytes:
        """The same bytes for the same content, whatever the order in which keys were added."""
        try:
            serialized: bytes = self._message.SerializeToString(deterministic=True)
        except message.EncodeError:
            raise InputError("the example is larger than a protocol buffer can be. Shrink the image.") from None
        if len(serialized) > max_bytes:
            raise InputError(
                f"the example has {len(serialized):,} bytes, over the limit of {max_bytes:,}. Shrink the image."
            )
        return serialized

    def __reduce__(self) -> tuple[Any, ...]:
        return Record.parse, (self.serialize(),)

    def __contains__(self, key: str) -> bool:
        return key in self._features

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._features))

    def __getitem__(self, key: str) -> Sequence[Any]:
        if key not in self._features:
            raise KeyError(key)
        kind = self.kind(key)
        return getattr(self._features[key], kind).value if kind else ()

    def kind(self, key: str) -> Kind | None:
        """The kind of list under `key`; None if the key is absent or holds no list."""
        return self._features[key].WhichOneof("kind") if key in self._features else None

    def get(self, key: str, kind: Kind) -> Sequence[Any] | None:
        """The list under `key`, or None if there is none. Values of another kind are an error."""
        found = self.kind(key)
        if found is None:
            return None
        if found != kind and self[key]:
            raise InputError(f"{key} holds a {found}, but a {kind} is expected")
        values: Sequence[Any] = getattr(self._features[key], kind).value
        return values

    def first(self, key: str, kind: Kind) -> Any:
        """The first value under `key`, or None."""
        values = self.get(key, kind)
        return values[0] if values else None

    def add(self, key: str, kind: Kind, values: Sequence[Any]) -> None:
        """Writes a new key. An empty list keeps its kind, which TensorFlow's parser checks."""
        target = getattr(self._features[key], kind)
        if values:
            target.value.extend(values)
        else:
            target.SetInParent()

    def put_serialized(self, key: str, feature: bytes) -> None:
        """Sets a key from a serialised tf.train.Feature."""
        self._features[key].ParseFromString(feature)

"""The Object Detection API's label map: `item { id: 1 name: "cat" }` for each class."""

from collections.abc import Iterable

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from pixrec.errors import InputError
from pixrec.formats.source import Class
from pixrec.records import storage

FILE_NAME = "label_map.pbtxt"


def render(classes: Iterable[Class]) -> bytes:
    return "".join(f'item {{\n  id: {each.id}\n  name: "{_escaped(each.name)}"\n}}\n' for each in classes).encode()


def _escaped(name: str) -> str:
    return "".join(each if each.isprintable() and each not in '"\\' else _octal(each) for each in name)


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="replace"))


def read(path: str) -> list[Class]:
    """The classes, by their display names where they have any. Another kind of .pbtxt file has none."""
    from google.protobuf import text_format

    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="label_map.proto")
    item = file.message_type.add(name="Item")
    item.field.add(name="name", number=1, type=field.TYPE_STRING)
    item.field.add(name="id", number=2, type=field.TYPE_INT64)
    item.field.add(name="display_name", number=3, type=field.TYPE_STRING)
    file.message_type.add(name="Map").field.add(name="item", number=1, type_name="Item", label=field.LABEL_REPEATED)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    label_map = message_factory.GetMessageClass(pool.FindMessageTypeByName("Map"))()
    try:
        text_format.Merge(storage.read(path).decode("utf-8-sig"), label_map, allow_unknown_field=True)
    except (text_format.ParseError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not a label map in UTF-8 ({error!s:.200}). Fix it, or move it away.") from None
    items = label_map.item  # type: ignore[attr-defined]
    return sorted((Class(each.id, each.display_name or each.name) for each in items), key=lambda each: each.id)

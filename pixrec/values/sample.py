"""One example in memory."""

from collections.abc import Iterator, Mapping
from typing import Any, Self


class Sample(Mapping[str, Any]):
    """An example's values by the names that its schema gives them, such as "image" and "objects".

    Args:
        values: The values by name. None stands for an absent one.
        key: Tells the sample from the others of its dataset, in messages and in seeds.
    """

    __slots__ = ("_values", "key")

    def __init__(self, values: Mapping[str, Any] | None = None, /, *, key: str = "", **named: Any) -> None:
        given = {**values, **named} if values else named
        self._values = {name: value for name, value in given.items() if value is not None}
        self.key = key

    def replace(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Self:
        """A copy with some values added, changed or, where they are None, removed."""
        return type(self)({**self._values, **(values or {}), **named}, key=self.key)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    # Mapping's own versions of these two go through Python for every value.
    def get(self, name: str, default: Any = None) -> Any:
        return self._values.get(name, default)

    def items(self) -> Any:
        return self._values.items()

    def __repr__(self) -> str:
        return f"Sample({self._values}, key={self.key!r})"

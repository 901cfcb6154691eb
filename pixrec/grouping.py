"""Groups values by weight, where `itertools.batched` can only count them."""

from collections.abc import Callable, Iterable, Iterator


def batches[T](values: Iterable[T], weight: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    """The values in lists, each of which ends as soon as it weighs enough."""
    batch, total = [], 0
    for value in values:
        batch.append(value)
        total += weight(value)
        if total >= enough:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch

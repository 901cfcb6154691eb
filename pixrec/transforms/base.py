"""What a transform is, and how one is run."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.random import Generator

from pixrec.errors import InputError
from pixrec.limits import MAX_SIDE
from pixrec.values import Image, Sample

type Step = Callable[[Sample, Generator], Sample]
"""Any such function is a transform. It draws only from the generator, and leaves its input as it is."""
type Steps = Step | Sequence[Steps]

type Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]
type Number = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
type Positive = Annotated[float, msgspec.Meta(gt=0, le=1e30)]
type Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE)]
type Position = Annotated[int, msgspec.Meta(ge=0, le=MAX_SIDE)]
# Not tuple[Side, Side]: msgspec 0.23 crashes on a union of a bounded number and a tuple of fixed length.
type SizeLike = Side | Annotated[tuple[Side, ...], msgspec.Meta(min_length=2, max_length=2)]
"""(height, width), or one number for a square."""
type PerChannel = Number | Annotated[tuple[Number, ...], msgspec.Meta(min_length=1)]

UNCHECKED = {"unchecked": True}
"""The metadata of a field that holds something other than plain data."""


class Options:
    """The base of a frozen dataclass whose fields are held to their annotations as soon as it is made."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            if field.metadata != UNCHECKED:
                object.__setattr__(self, field.name, self._checked(field.name, field.type))
        self.check()

    def check(self) -> None:
        """Raises InputError if the options do not go together."""

    def refuse(self, reason: str) -> InputError:
        return InputError(f"{type(self).__name__}: {reason}.")

    def _checked(self, name: str, annotation: Any) -> Any:
        value = getattr(self, name)
        try:
            plain = msgspec.to_builtins(value.lower() if isinstance(value, str) else value, enc_hook=_as_list)
            return msgspec.convert(plain, annotation, strict=False)
        except (msgspec.ValidationError, TypeError) as error:
            choices = [each for each in getattr(annotation, "__args__", ()) if isinstance(each, str)]
            reason = f"it must be one of {', '.join(choices)}" if choices else str(error).replace("`", "")
            raise self.refuse(f"{name} is {value!r:.80}: {reason}") from None


def _as_list(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic | range):
        raise TypeError("it must be plain numbers or text")
    return np.asarray(value).tolist()


class Transform(Options):
    """The base of the built-in transforms."""

    def __call__(self, sample: Mapping[str, Any], rng: Generator | None = None) -> Sample:
        """Without `rng`, each call draws afresh. `pixrec.transforms.apply` gives results that repeat."""
        return self.run(as_sample(sample), np.random.default_rng(rng))

    def run(self, sample: Sample, rng: Generator) -> Sample:
        raise NotImplementedError

    def walk(self) -> Iterator[Step]:
        """This transform and all those inside it."""
        yield self


def as_sample(values: Mapping[str, Any]) -> Sample:
    """A sample whose "image" is an Image, and in which no bare array would be left behind by a warp."""
    if not isinstance(values, Mapping):
        raise InputError(f"a transform takes a sample, as in Sample(image=...), but found {type(values).__name__}")
    sample = values if isinstance(values, Sample) else Sample(values)
    if (image := sample.get("image")) is not None and not isinstance(image, Image):
        sample = sample.replace(image=Image(image).upright())
    for name, value in sample.items():
        if isinstance(value, np.ndarray) and value.ndim > 1 and sample.size in (value.shape[:2], value.shape[-2:]):
            raise InputError(
                f"{name!r} is an array as large as the image, so it cannot be told how to resample it. "
                "Wrap it in Image, LabelMap, Depth, Matte or Masks from pixrec.values."
            )
    return sample


def generator(seed: int, key: str, epoch: int) -> Generator:
    """The same numbers in every process, and unrelated ones for any other seed, key or epoch."""
    digest = hashlib.blake2b(f"{seed} {epoch} {key}".encode(errors="surrogatepass"), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))


def pair(size: SizeLike) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def happens(probability: float, rng: Generator) -> bool:
    return rng.random() < probability

"""The colours of classes, limbs and depth."""

import colorsys

import numpy as np

from pixrec.codecs.header import Array

type Colour = tuple[int, int, int]

BACKDROP: Colour = (17, 20, 28)
WHITE: Colour = (255, 255, 255)

# The first classes get colours that are easy to tell apart. Later ones step round the wheel by the golden angle.
_FIRST = "9aa5b8 ff5a6e 4c9aff ffd23f 2dd48f a78bfa ff9f1c 22d3ee e879f9 a3e635 ffa3d1 c08457".split()  # noqa: SIM905
_GOLDEN = 0.381966
_NEAR_TO_FAR = np.array([(252, 245, 170), (250, 160, 50), (220, 75, 80), (140, 40, 130), (50, 30, 120)])


def of_class(label: int) -> Colour:
    if 0 <= label < len(_FIRST):
        red, green, blue = bytes.fromhex(_FIRST[label])
        return red, green, blue
    return of_hue(label * _GOLDEN, saturation=(0.8, 0.55, 0.95)[label % 3], value=(1, 0.85)[label % 2])


def of_hue(turns: float, saturation: float = 0.75, value: float = 1) -> Colour:
    red, green, blue = (round(255 * each) for each in colorsys.hsv_to_rgb(turns % 1, saturation, value))
    return red, green, blue


def of_instance(label: int, instance: int) -> Colour:
    """The class's colour, a little lighter or darker for each of its instances."""
    shift = (0, 36, -36, 18, -18)[instance % 5]
    red, green, blue = (min(max(each + shift, 0), 255) for each in of_class(label))
    return red, green, blue


def muted(colour: Colour) -> Colour:
    red, green, blue = (round(0.55 * own + 0.45 * slate) for own, slate in zip(colour, (70, 90, 130), strict=True))
    return red, green, blue


def of_depth(fractions: Array) -> Array:
    """uint8 colours of shape (..., 3), from bright at 0 to dark at 1."""
    stops = np.linspace(0, 1, len(_NEAR_TO_FAR))
    ramp = np.stack([np.interp(np.linspace(0, 1, 256), stops, channel) for channel in _NEAR_TO_FAR.T], axis=1)
    colours: Array = ramp.astype(np.uint8)[(fractions.clip(0, 1) * 255).astype(np.uint8)]
    return colours


def legible_on(colour: Colour) -> Colour:
    return BACKDROP if 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2] > 135 else WHITE


def css(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"

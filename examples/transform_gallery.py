"""Draws one sample after each transform: python examples/transform_gallery.py [OUTPUT.png]."""

import sys
import tempfile

import numpy as np
import PIL.Image
import PIL.ImageDraw

import pixrec
from pixrec import transforms as T  # noqa: N812
from pixrec.formats import demo

CELL, CAPTION, MARGIN, COLUMNS = 200, 16, 6, 5


def steps(partner: pixrec.Sample) -> dict:
    """Each caption with its transform."""

    def without_masks(sample: pixrec.Sample, rng: object = None) -> pixrec.Sample:
        return sample.replace(objects=sample["objects"].replace(masks=None))

    return {
        "original": [],
        "Resize((120, 200))": T.Resize((120, 200)),
        "HorizontalFlip()": T.HorizontalFlip(),
        "VerticalFlip()": T.VerticalFlip(),
        "CenterCrop(110)": T.CenterCrop(110),
        "RandomWindow(120)": T.RandomWindow(120),
        "RandomCrop(160)": T.RandomCrop(160, scale=(0.5, 0.7), allow_no_crop=False),
        "RandomExpand(2), fitted": [T.RandomExpand(2, p=1, fill=128), T.Resize(max_side=CELL)],
        "Letterbox(200, fill=114)": T.Letterbox(200, fill=114),
        "Pad(stride=100)": T.Pad(stride=100),
        'Pad(200, mode="reflect")': T.Pad(200, anchor="center", mode="reflect"),
        'Pad(200, mode="circular")': T.Pad(200, mode="circular"),
        "ColorJitter(p=1)": T.ColorJitter(hue=60, p=1),
        "SwapRedBlue()": T.SwapRedBlue(),
        "Mixup(partners)": [without_masks, T.Mixup([without_masks(partner)], alpha=20, beta=20)],
    }


def drawn(sample: pixrec.Sample) -> PIL.Image.Image:
    """The image with each mask's edge in white, each box in cyan and each keypoint in red."""
    pixels, objects = sample["image"].array.copy(), sample["objects"]
    for mask in objects.masks or ():
        rows, columns = np.gradient(mask.astype(float))
        pixels[(mask > 0) & ((rows != 0) | (columns != 0))] = 255
    picture = PIL.Image.fromarray(pixels)
    pen = PIL.ImageDraw.Draw(picture)
    for box in objects.boxes.tolist():
        pen.rectangle(box, outline="cyan")
    for x, y, visibility in () if objects.keypoints is None else objects.keypoints.reshape(-1, 3):
        if visibility:
            pen.circle((x, y), 1.5, fill="red")
    return picture


def gallery(sample: pixrec.Sample, partner: pixrec.Sample) -> PIL.Image.Image:
    shrink = T.Resize(max_side=160)
    cells = steps(shrink(partner))
    width, height = CELL + MARGIN, CELL + CAPTION + MARGIN
    sheet = PIL.Image.new("RGB", (COLUMNS * width, -(-len(cells) // COLUMNS) * height), "white")
    for number, (caption, transform) in enumerate(cells.items()):
        x, y = number % COLUMNS * width, number // COLUMNS * height
        PIL.ImageDraw.Draw(sheet).text((x, y + 2), caption, fill="black")
        sheet.paste(drawn(T.apply(transform, shrink(sample), seed=1)), (x, y + CAPTION))
    return sheet


def main(output: str = "transforms.png") -> None:
    with tempfile.TemporaryDirectory() as folder:
        demo.draw_shapes(folder)
        source = pixrec.formats.Coco(f"{folder}/annotations/instances_val.json", f"{folder}/val")
        pixrec.convert(source, f"{folder}/records")
        samples = sorted(pixrec.open(f"{folder}/records"), key=lambda sample: (-len(sample["objects"]), sample.key))
    gallery(samples[0], samples[-1]).quantize(method=PIL.Image.Quantize.FASTOCTREE).save(output, optimize=True)
    print(f"Wrote {output}.")


if __name__ == "__main__":
    main(*sys.argv[1:])

import numpy as np
import pytest

import pixrec
from tests.formats.support import PHOTO, TINY, boxes, masks, names, png, raster


def box(*corners):
    return "<bndbox>{}</bndbox>".format(
        "".join(f"<{t}>{v}</{t}>" for t, v in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True))
    )


def xml(*objects, head=""):
    return f"<annotation>{head}{''.join(f'<object>{each}</object>' for each in objects)}</annotation>"


CAT = "<name>cat</name>" + box(10, 10, 50, 40)


def test_fields_by_tag_name_without_rounding(converted):
    odd = "<bndbox><ymax>90</ymax><xmax>50</xmax><ymin>45.7</ymin><xmin>\ufeff16</xmin></bndbox><name> 猫 </name>"
    flagged = CAT + "<difficult>1</difficult><truncated>1</truncated><pose>Left</pose>"
    example = converted(
        {"a.jpg": PHOTO, "a.xml": "\ufeff" + xml(odd + "<difficult>Unspecified</difficult>", flagged)}
    ).only
    assert (names(example), boxes(example)[0]) == (["猫", "cat"], [16, 45.7, 50, 90])
    assert example["image/object/difficult"] == example["image/object/truncated"] == [0, 1]
    assert example["image/object/view"] == [b"Unspecified", b"Left"]


@pytest.mark.parametrize("order", [1, -1])
def test_parts_are_not_objects(converted, order):
    pieces = [f"<part><name>foot</name>{box(10, 80, 20, 90)}</part>", "<name>person</name>" + box(10, 10, 90, 90)]
    example = converted({"a.jpg": PHOTO, "a.xml": xml("".join(pieces[::order]))}).only
    assert (names(example), boxes(example)) == (["person"], [[10, 10, 90, 90]])


@pytest.mark.parametrize(("one_based", "lefts"), [(False, [0, 1]), (True, [0, 0])])
def test_pixel_convention(converted, one_based, lefts):
    text = xml("<name>a</name>" + box(0, 5, 199, 9), "<name>a</name>" + box(1, 5, 200, 9))
    found = boxes(converted({"a.jpg": PHOTO, "a.xml": text}, one_based=one_based).only)
    assert [(each[0], each[2]) for each in found] == [(lefts[0], 199), (lefts[1], 200)]


def test_stated_size(converted):
    def files(width, height):
        return {"a.jpg": PHOTO, "a.xml": xml(CAT, head=f"<size><width>{width}</width><height>{height}</height></size>")}

    assert boxes(converted(files(0, 0)).only) == [[10, 10, 50, 40]]
    with pytest.raises(pixrec.ConversionError, match="say 200 high x 400 wide, but the image is 100 high"):
        converted(files(400, 200))
    assert boxes(converted(files(400, 200), {"on_size_mismatch": "rescale"}).only) == [[5, 5, 25, 20]]


def test_pairing_and_what_is_left_over(converted):
    stale = "<folder>old</folder><filename>{}</filename><path>C:\\old\\x.jpg</path>"
    done = converted(
        dict.fromkeys(["img_001.jpg", "b.jpg", "c.jpg", "empty.jpg", "bare.jpg"], PHOTO)
        | {"img_001.xml": xml(CAT, head=stale.format("img_001")), "b.xml": xml(CAT, CAT, head=stale.format("bare.jpg"))}
        | {"renamed.xml": xml(CAT, head=stale.format("c.jpg")), "empty.xml": xml(), "gone.xml": xml(CAT)}
    )
    counts = {key: len(names(each)) for key, each in done.examples.items()}
    assert counts == {"img_001.jpg": 1, "b.jpg": 2, "c.jpg": 1, "empty.jpg": 0, "bare.jpg": 0}
    assert sorted(int(each["image/source_id"][0]) for each in done.examples.values()) == [1, 2, 3, 4, 5]
    assert done.findings() == {
        "image with no label file": 1,
        "label file with no image": 1,
        "label file with no objects": 1,
        "label file that names another image": 1,
    }


def test_image_sets(converted):
    files = {f"VOC2012/JPEGImages/{each}.jpg": PHOTO for each in "abcd"}
    files |= {f"VOC2012/Annotations/{each}.xml": xml(CAT) for each in "abcd"}
    sets = {
        "Main/train": "\ufeffa\r\n\r\nb\r\n",
        "Main/val": "c",
        "Main/trainval": "a\nb\nc",
        "Main/cat_train": "a 1\nb -1",
    }
    files |= {f"VOC2012/ImageSets/{name}.txt": text for name, text in (sets | {"Segmentation/val": "d"}).items()}
    done = converted(files)
    assert {split: len(keys) for split, keys in done.keys.items()} == {"train": 2, "val": 1}
    assert done.findings() == {"image that no split lists, left out": 1}
    assert len(converted(files, split="trainval").splits["trainval"]) == 3
    assert converted(files, image_sets="Segmentation").keys == {"val": ["VOC2012/JPEGImages/d.jpg"]}


def test_rgb_masks_with_a_label_map(converted):
    colours = np.array([[0, 0, 0], [9, 8, 7], [1, 2, 3], [224, 224, 192]])
    objects = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0], [0, 0, 0]])
    done = converted(
        {
            "JPEGImages/a.jpg": TINY,
            "SegmentationClass/a.png": png([colours] * 4),
            "SegmentationObject/a.png": png([objects] * 4),
            "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\n"
            "cat:1,2,3::\ndog:9,8,7::\nignored:224,224,192::",
        }
    )
    assert raster(done.only)[0].tolist() == [0, 2, 1, 255]
    assert (names(done.only), boxes(done.only)) == (["dog", "cat"], [[1, 0, 2, 4], [2, 0, 3, 4]])
    assert masks(done.only)[0][0].tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY x "cat">]>' + xml("<name>&x;</name>"), "entities, which are never expanded"),
        (('<!DOCTYPE a [<!ENTITY x "cat">]>' + xml()).encode("utf-16"), "entities"),
        (xml("<a>" * 100_000 + "</a>" * 100_000), "nested more than 64"),
        (xml(CAT)[:-3], "cannot be read.*line 1"),
        (xml("<name>a</name>" + box(1, "x", 3, 4)), "object 0: ymin is 'x'"),
        (xml("<name>a</name>"), "no <bndbox>"),
    ],
    ids=range(6),
)
def test_a_bad_file_fails_its_own_image(converted, text, message):
    files = {"a.jpg": PHOTO, "a.xml": text, "b.jpg": PHOTO, "b.xml": xml(CAT)}
    with pytest.raises(pixrec.ConversionError, match=rf"a\.xml.*{message}"):
        converted(files)
    assert converted(files, {"on_error": "skip"}).keys == {"train": ["b.jpg"]}


def test_a_damaged_label_map_is_not_taken_for_names(converted):
    with pytest.raises(pixrec.InputError, match=r"labelmap\.txt: the line 'dog:1;2;3::'"):
        converted({"a.jpg": PHOTO, "a.xml": xml(CAT), "labelmap.txt": "cat:0,0,9::\ndog:1;2;3::"})

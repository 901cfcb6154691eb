"""Small copies of how well-known datasets and exports are laid out."""

import json

import pytest

import pixrec
from tests.formats.support import PHOTO, TINY, boxes, masks, names, png

OBJECT = "<name>cat</name><bndbox><xmin>30</xmin><ymin>20</ymin><xmax>50</xmax><ymax>30</ymax></bndbox>"
XML = f"<annotation><object>{OBJECT}</object></annotation>"
MASK = png([[1] * 4] * 4)
LABELME = {"shapes": [{"label": "cat", "points": [[0, 0], [3, 3]], "shape_type": "rectangle"}]}


def coco(*annotations):
    return {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [30, 20, 20, 10]} | each for each in annotations],
    }


def labels(done, feature="label"):
    classes = done.classes(feature)
    return {key: [classes[label] for label in each.get("image/class/label", ())] for key, each in done.examples.items()}


def test_cvat_coco_keeps_attributes_and_turns_boxes(converted):
    content = coco(
        {"attributes": {"occluded": True, "rotation": 90.0, "colour": "red", "age": 3}},
        {"attributes": {"occluded": False, "rotation": 0.0, "colour": None, "age": 1.5}},
    )
    example = converted({"images/default/a.jpg": PHOTO, "annotations/instances_default.json": content}).only
    assert boxes(example) == [[35, 15, 45, 35], [30, 20, 50, 30]]
    assert {key.rpartition("/")[2]: value for key, value in example.items() if "/attribute/" in key} == {
        "occluded": [1, 0],
        "colour": [b"red", b""],
        "age": [3, 1.5],
    }


def test_cvat_voc_keeps_attributes_and_turns_boxes(converted):
    pairs = {"rotation": "90.0", "colour": "red", "parked": "True"}.items()
    given = "".join(f"<attribute><name>{name}</name><value>{value}</value></attribute>" for name, value in pairs)
    example = converted(
        {"a.jpg": PHOTO, "a.xml": XML.replace("<name>", f"<attributes>{given}</attributes><name>")}
    ).only
    assert (boxes(example), masks(example)[0].sum()) == ([[35, 15, 45, 35]], 200)
    assert (example["image/object/attribute/colour"], example["image/object/attribute/parked"]) == ([b"red"], [1])


@pytest.mark.parametrize("odd", [b'"\xff": 1', b'"note": "\xff"', b'"note": 1e999', b'"area": "\xff"'])
@pytest.mark.parametrize("other", [{"image_id": 9}, {"iscrowd": "x"}, {}])
def test_damage_in_a_coco_annotation_gives_no_traceback(converted, odd, other):
    text = json.dumps(coco({"odd": 0} | other, {})).encode().replace(b'"odd": 0', odd)
    try:
        outcome = boxes(converted({"a.jpg": PHOTO, "coco.json": text}).only)[0]
    except pixrec.PixrecError as error:
        outcome = "coco.json" in str(error)
    assert outcome in ([30, 20, 50, 30], True)


@pytest.mark.parametrize(
    "files",
    [
        {"annotations/xmls/a.xml": XML, "annotations/xmls/b.xml": XML},
        {"annotations/trimaps/a.png": MASK, "annotations/trimaps/b.png": MASK},
        {"images/a.json": LABELME, "images/b.json": LABELME},
    ],
    ids=["voc", "masks", "labelme"],
)
def test_plain_lists_give_the_splits(converted, files):
    photo = TINY if "annotations/xmls/a.xml" not in files else PHOTO
    lists = {"annotations/trainval.txt": "a 1 1 1\n", "annotations/test.txt": "C:\\pets\\b.jpg\r\n"}
    done = converted({"images/a.jpg": photo, "images/b.jpg": photo} | files | lists)
    assert done.keys == {"trainval": ["a.jpg"], "test": ["b.jpg"]}


def test_masks_beside_voc_are_pointed_out(converted):
    done = converted({"images/a.jpg": PHOTO, "annotations/xmls/a.xml": XML, "annotations/trimaps/a.png": MASK})
    assert done.findings() == {"folder of masks left out": 1}


def test_food_101(converted):
    files = {f"images/{name}.jpg": TINY for name in ("pie/1", "pie/2", "soup/1")}
    done = converted(files | {"meta/train.txt": "pie/1\npie/2", "meta/test.txt": "soup/1"})
    assert done.keys == {"train": ["pie/1.jpg", "pie/2.jpg"], "test": ["soup/1.jpg"]}
    with pytest.raises(pixrec.InputError, match="lists '1', which fits both"):
        converted({"meta/test.txt": "1"})


def test_tiny_imagenet(converted):
    files = dict.fromkeys(["train/n01/images/a.JPEG", "train/n02/images/b.JPEG", "val/images/val_0.JPEG"], TINY)
    texts = {"val/val_annotations.txt": "val_0.JPEG\tn02\t0\t1\t2\t3", "train/n01/n01_boxes.txt": "a.JPEG\t0\t1\t2\t3"}
    assert labels(converted(files | texts))["val_0.JPEG"] == ["n02"]


def test_intel_scenes(converted):
    paths = [
        "seg_train/seg_train/sea/a",
        "seg_train/seg_train/hill/b",
        "seg_test/seg_test/sea/c",
        "seg_pred/seg_pred/d",
    ]
    done = converted({f"{path}.jpg": TINY for path in paths})
    assert done.keys == {"train": ["hill/b.jpg", "sea/a.jpg"], "test": ["sea/c.jpg"], "seg_pred": ["d.jpg"]}
    assert done.classes("label") == {0: "hill", 1: "sea"}


def test_kaggle_competition(converted):
    tables = {
        "train.csv": "id_code,diagnosis,site\na,mild,x",
        "test.csv": "id_code\nb",
        "sample_submission.csv": "id_code,diagnosis\nb,none",
    }
    done = converted({"train_images/a.jpg": TINY, "test_images/b.jpg": TINY} | tables)
    assert (done.keys, labels(done)) == ({"train": ["a"], "test": ["b"]}, {"a": ["mild"], "b": []})
    assert done.findings() == {"column that is not read": 1}


def test_a_submission_file_is_no_labels(converted):
    tables = {"labels.csv": "id,breed\na,pug", "sample_submission.csv": "id,breed\nb,lab"}
    assert labels(converted({"train/a.jpg": TINY, "test/b.jpg": TINY} | tables)) == {"a": ["pug"]}


def test_an_image_marked_0_throughout_is_a_negative(converted):
    done = converted({"a.jpg": TINY, "b.jpg": TINY, "train.csv": "id,has_cactus\na.jpg,1\nb.jpg,0"})
    assert labels(done, "labels") == {"a.jpg": ["has_cactus"], "b.jpg": []}


def test_open_images_has_names(converted):
    tables = {
        "labels/detections.csv": "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax\na,/m/07j7r,1,.1,.2,.3,.4",
        "metadata/classes.csv": '/m/07j7r,"Tree, tall"\n/m/01,Cat',
    }
    example = converted({"data/a.jpg": PHOTO} | tables).only
    assert (names(example), boxes(example)) == (["Tree, tall"], [[20, 30, 40, 40]])


def test_roboflow_retinanet(converted):
    example = converted({"train/a.jpg": PHOTO, "train/_annotations.csv": "a.jpg,10,20,30,40,cat\n"}).only
    assert (names(example), boxes(example)) == (["cat"], [[10, 20, 30, 40]])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("_annotations.txt", "a.jpg 10,10,20,20,0", "_annotations.txt, in no format"),
        ("train.csv", "ImageId,ClassId,EncodedPixels\na.jpg,1,2 3", "train.csv, in no format"),
        ("project.csv", 'image,label\na.jpg,"[{""x"": 1}]"', "line 2: .*export boxes as COCO"),
    ],
)
def test_labels_that_are_not_read_are_never_lost_unseen(converted, name, text, message):
    with pytest.raises(pixrec.PixrecError, match=message):
        converted({"a.jpg": PHOTO, name: text})


def test_numbers_beyond_64_bits(converted):
    content = coco({"image_id": 10**20})
    content["images"][0]["id"] = 10**20
    assert boxes(converted({"a.jpg": PHOTO, "coco.json": content}).only) == [[30, 20, 50, 30]]
    content["images"][0]["height"] = 1e20
    with pytest.raises(pixrec.InputError, match=r"images\[0\].height"):
        converted({"coco.json": content})
    with pytest.raises(pixrec.PixrecError, match="stated size is over the limit"):
        converted({"boxes.csv": "file,height,width,class,x,y,w,h\na.jpg,1e20,5,cat,1,2,3,4"}, format="csv")

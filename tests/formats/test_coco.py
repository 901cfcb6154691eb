import json

import numpy as np
import PIL.Image
import pycocotools.coco
import pytest

import pixrec
from tests import support
from tests.support import findings, write_coco

BOX = {"bbox": [10, 10, 20, 20]}


@pytest.fixture
def convert(tmp_path):
    """Converts a small COCO file, and gives the summary and the Examples."""

    def run(annotations=(), settings=None, **options):
        summary = pixrec.convert(write_coco(tmp_path, annotations, **options), tmp_path / "out", **(settings or {}))
        return summary, support.examples(tmp_path / "out")

    return run


def pixel_boxes(example):
    corners = np.array([example[f"image/object/bbox/{name}"] for name in ("xmin", "ymin", "xmax", "ymax")]).T
    return (corners * np.tile(example["image/width"] + example["image/height"], 2)).round(3).tolist()


@pytest.mark.filterwarnings("ignore:__array__ implementation")
@pytest.mark.parametrize("split", ["train", "val"])
def test_real_coco_through_tensorflow_matches_pycocotools(tf, data, tmp_path, split):
    path = data / f"coco_tiny/annotations/instances_{split}2017.json"
    pixrec.convert(pixrec.formats.Coco(path, data / f"coco_tiny/{split}2017"), tmp_path, num_shards=3)
    coco = pycocotools.coco.COCO(path)

    records = tf.data.TFRecordDataset([f"{tmp_path}/{split}-0000{number}-of-00003.tfrecord" for number in range(3)])
    examples = {int(each["image/source_id"][0]): each for each in map(support.parse, records.as_numpy_iterator())}
    assert examples.keys() == coco.imgs.keys()
    for image_id, example in examples.items():
        annotations = coco.imgToAnns[image_id]
        assert example["image/object/class/label"] == [each["category_id"] for each in annotations]
        for png, annotation in zip(example["image/object/mask"], annotations, strict=True):
            np.testing.assert_array_equal(tf.io.decode_png(png)[..., 0], coco.annToMask(annotation))


@pytest.mark.parametrize("orientation", [3, 6])
@pytest.mark.parametrize("frame", ["upright", "stored"])
def test_box_covers_its_object_in_either_exif_frame(convert, frame, orientation):
    upright = np.zeros((40, 20, 3), np.uint8)
    upright[25:35, 2:12, 0] = 255
    stored = np.rot90(upright, 1 if orientation == 6 else 2)
    labelled = upright if frame == "upright" else stored
    rows, columns = labelled[..., 0].nonzero()
    needs_flag = frame == "stored" and orientation == 3

    summary, (example,) = convert(
        [{"bbox": [int(columns.min()), int(rows.min()), 10, 10]}],
        {"exif": "ignore"} if needs_flag else {},
        size=labelled.shape[:2],
        files={"1.jpg": support.encode(stored, orientation=orientation, quality=100, subsampling=0)},
    )
    pixels = support.decode(example["image/encoded"][0])
    left, top, right, bottom = map(round, pixel_boxes(example)[0])
    assert pixels.shape[:2] == (*example["image/height"], *example["image/width"])
    assert pixels[top:bottom, left:right, 0].min() > 200
    assert pixrec.values.Image(example["image/encoded"][0]).orientation == 1
    assert any("EXIF" in kind for kind in findings(summary))


def test_format_comes_from_the_bytes(convert):
    red = PIL.Image.new("RGB", (8, 8), "red")
    files = {"1.jpg": support.encode(red, "PNG"), "2.jpg": support.encode(red, "WEBP")}
    summary, examples = convert(images=[{}, {}], files=files, size=(8, 8))
    assert [each["image/format"] for each in examples] == [[b"png"], [b"png"]]
    assert examples[0]["image/encoded"] == [files["1.jpg"]]
    assert findings(summary) == {"image transcoded": 1}


def test_bad_boxes_are_repaired_or_dropped_and_listed(convert, tmp_path):
    given = [[90, 90, 10.01, 10], [-2, 5, 20, 20], [50, 50, -10, -10], [5, 5, 0, 10], [200, 200, 5, 5]]
    summary, (example,) = convert([{"bbox": box} for box in given])
    assert pixel_boxes(example) == [[90, 90, 100, 100], [0, 5, 18, 25], [40, 40, 50, 50]]
    assert example["image/object/area"] == [100, 360, 100]
    assert sorted(findings(summary).values()) == [1, 1, 1, 2]
    logged = [json.loads(line) for line in (tmp_path / "out/findings/train.jsonl").read_text().splitlines()]
    assert [(each["item"], each["detail"][:12]) for each in logged if each["action"] == "dropped"] == [
        ("1.jpg", "annotation 5"),
        ("1.jpg", "annotation 4"),
    ]


def test_losing_most_objects_fails(convert):
    with pytest.raises(pixrec.ConversionError, match="6 of 7 objects"):
        convert([BOX] + [{"bbox": [200, 200, 5, 5]}] * 6)


def test_normalised_boxes_are_refused(convert):
    with pytest.raises(pixrec.ConversionError, match="fractions of the image"):
        convert([{"bbox": [0.1, 0.2, 0.5, 0.5]}])


def test_short_polygon_parts(convert):
    segmentations = [[[10, 10, 20, 20]], [[10, 10, 20, 20], [0, 0, 30, 0, 30, 30]], []]
    summary, (example,) = convert([{"bbox": [0, 0, 30, 30], "segmentation": each} for each in segmentations])
    assert [support.decode(png).sum() for png in example["image/object/mask"]] == [0, pytest.approx(450, abs=20), 0]
    assert findings(summary) == {"object with an empty mask": 2, "polygon part with under three points discarded": 2}


def test_one_bad_polygon_costs_only_its_own_image(convert):
    annotations = [
        BOX | {"image_id": number, "segmentation": [[10, 10, 30, 10, None if number == 7 else 30, 30, 10, 30]]}
        for number in range(1, 41)
    ]
    summary, examples = convert(annotations, {"on_error": "skip", "num_shards": 1}, images=[{}] * 40)
    assert {each["image/filename"][0] for each in examples} == {b"%d.jpg" % n for n in range(1, 41) if n != 7}
    assert [support.decode(each["image/object/mask"][0]).sum() for each in examples] == [400] * 39
    assert findings(summary) == {"unreadable sample": 1}


@pytest.mark.parametrize("iscrowd", [0, 1])
def test_decoder_is_chosen_by_the_data(convert, iscrowd):
    forms = [{"size": [3, 4], "counts": [3, 3, 6]}, {"size": [3, 4], "counts": "336"}, [[1, 0, 2, 0, 2, 3, 1, 3]]]
    summary, (example,) = convert([{"segmentation": each, "iscrowd": iscrowd} for each in forms], size=(3, 4))
    assert [support.decode(png).tolist() for png in example["image/object/mask"]] == [[[0, 1, 0, 0]] * 3] * 3
    assert pixel_boxes(example) == [[1, 0, 2, 3]] * 3
    assert ("every object is marked as a crowd" in findings(summary)) == iscrowd


def test_crowd_flags_can_be_cleared(convert):
    _, (example,) = convert([BOX | {"iscrowd": 1}], {"clear_crowd": True})
    assert example["image/object/is_crowd"] == [0]


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ({"segmentation": {"size": [100, 100], "counts": [3, 3]}}, "counts sum to 6, but .* = 10000"),
        ({"segmentation": {"size": [3, 4], "counts": [3, 3, 6]}}, "3 high x 4 wide, but the image is 100 high"),
        ({"segmentation": [[1, 2, 3, 4, 5, 6, 7]]}, "7 coordinates"),
        ({"bbox": [1, 2, 3]}, "must be"),
        ({"bbox": "wide"}, "bbox"),
        ({"category_id": 9}, "category 9 is not"),
    ],
)
def test_errors_name_file_image_and_annotation(convert, annotation, message):
    with pytest.raises(pixrec.ConversionError, match=rf"1\.jpg: instances_train\.json: annotation 1187.*{message}"):
        convert([BOX | {"id": 1187} | annotation])


def test_annotation_ids_need_not_be_unique(convert):
    annotations = [{"id": 0, "image_id": 1 + number % 2, "bbox": [number, 0, 9, 9]} for number in range(4)]
    summary, examples = convert(annotations, images=[{}, {}])
    assert [len(each["image/object/class/label"]) for each in examples] == [2, 2]
    assert any("annotation id" in kind for kind in findings(summary))


def test_image_ids_of_any_type(convert):
    annotations = [BOX | {"image_id": image_id} for image_id in ("a_01", "7", 7.0, 99)]
    summary, (lettered, numbered) = convert(annotations, images=[{"id": "a_01"}, {"id": 7}])
    assert (lettered["image/source_id"], lettered["image/original_id"]) == ([b"1"], [b"a_01"])
    assert (numbered["image/source_id"], numbered["image/object/class/label"]) == ([b"7"], [1, 1])
    assert findings(summary) == {"annotation of an image that is not listed": 1}


def test_two_images_with_one_id_are_refused(convert):
    with pytest.raises(pixrec.ConversionError, match="shares the id 1"):
        convert([BOX], images=[{"id": 1}, {"id": 1}])


PETS = [{"id": 0, "name": "pets", "supercategory": "none"}] + [
    {"id": number, "name": name, "supercategory": "pets"} for number, name in ((1, "cat"), (2, "dog"))
]


@pytest.mark.parametrize(
    ("categories", "used", "written"),
    [
        ([{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}], [0, 1], {1: "cat", 2: "dog"}),
        ([{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}], [1], {1: "cat", 2: "dog"}),
        ([{"id": n, "name": f"c{n}"} for n in (1, 3, 90)], [1, 3, 90], {1: "c1", 3: "c3", 90: "c90"}),
        (PETS, [1, 2], {1: "cat", 2: "dog"}),
        (PETS, [0, 1], {1: "cat", 2: "dog", 3: "pets"}),
        ([{"id": 0, "name": "_background_"}, {"id": 1, "name": "cat"}], [1], {1: "cat"}),
        ([{"id": "x", "name": "cat"}], ["x"], {1: "cat"}),
    ],
)
def test_no_class_gets_id_zero(convert, categories, used, written):
    summary, (example,) = convert([BOX | {"category_id": each} for each in used], categories=categories)
    names = [next(each["name"] for each in categories if each["id"] == category) for category in used]
    assert {each.id: each.name for each in summary.manifest.classes["objects"]} == written
    assert [written[label] for label in example["image/object/class/label"]] == names
    assert example["image/object/class/text"] == [name.encode() for name in names]


@pytest.mark.parametrize(
    "name", ["sub\\x.png", "..\\..\\tool\\media\\upload\\4\\x.png", "/data/X.PNG", "./sub/x.png", "http://h/x.png?d=1"]
)
def test_file_names_as_tools_write_them(convert, name):
    png = support.encode(support.noise(100, 100), "PNG")
    _, (example,) = convert(images=[{"file_name": name}], files={"sub/x.png": png})
    assert (example["image/encoded"], example["image/filename"]) == ([png], [name.encode()])


@pytest.mark.parametrize(
    ("names", "files", "message"),
    [
        (["x.png"], ["a/x.png", "b/x.png"], "any of a/x.png, b/x.png"),
        (["a/x.png", "b/x.png"], ["a/x.png"], "b/x.png: there is no such file"),
        (["../secret.png"], ["other.png", "../secret.png"], "no such file"),
    ],
)
def test_file_is_never_guessed_nor_read_from_outside(convert, names, files, message):
    png = support.encode(support.noise(100, 100), "PNG")
    with pytest.raises(pixrec.ConversionError, match=message):
        convert(images=[{"file_name": name} for name in names], files=dict.fromkeys(files, png))


def test_box_and_area_come_from_a_bare_polygon(convert):
    _, (example,) = convert([{"segmentation": [[1, 1, 9, 1, 9, 9]]}])
    assert (pixel_boxes(example), example["image/object/is_crowd"]) == ([[1, 1, 9, 9]], [0])
    assert example["image/object/area"] == [support.decode(example["image/object/mask"][0]).sum()]


def test_nomasks_still_takes_a_missing_box_from_the_polygon(convert):
    _, (example,) = convert([{"segmentation": [[1, 1, 9, 1, 9, 9]]}], {"masks": False})
    assert pixel_boxes(example) == [[1, 1, 9, 9]]
    assert "image/object/mask" not in example


def test_image_with_no_annotations_is_kept(convert, tmp_path):
    _, (_, empty) = convert([BOX], images=[{}, {}])
    assert empty["image/object/bbox/xmin"] == []
    assert sorted(each["objects"].boxes.shape for each in pixrec.open(tmp_path / "out")) == [(0, 4), (1, 4)]


@pytest.mark.parametrize(("policy", "box"), [("rescale", [5, 5, 15, 15]), ("keep", [10, 10, 30, 30])])
def test_size_mismatch_needs_a_decision(convert, policy, box):
    options = {"images": [{"height": 200, "width": 200}]}
    annotations = [BOX | {"segmentation": [[10, 10, 30, 10, 30, 30, 10, 30]]}]
    with pytest.raises(pixrec.ConversionError, match=r"say 200 high x 200 wide, but the image is 100 high"):
        convert(annotations, **options)
    _, (example,) = convert(annotations, {"on_size_mismatch": policy}, **options)
    assert pixel_boxes(example) == [box]
    assert support.decode(example["image/object/mask"][0]).sum() == (box[2] - box[0]) ** 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_and_python_save_it(tmp_path, encoding):
    source = write_coco(tmp_path, [BOX | {"area": float("nan")}], categories=[{"id": 1, "name": "猫 NaN"}])
    path = tmp_path / "instances_train.json"
    path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False, indent=1), encoding, newline="\r\n")
    pixrec.convert(source, tmp_path / "out")
    (example,) = support.examples(tmp_path / "out")
    assert (example["image/object/class/text"], example["image/object/area"]) == (["猫 NaN".encode()], [400])

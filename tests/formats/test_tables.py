import pytest

import pixrec
from tests import support
from tests.formats.support import PHOTO, boxes, names

IMAGES = {"images/a.jpg": PHOTO, "images/b.jpg": PHOTO}


@pytest.mark.parametrize(
    "text",
    [
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,200,100,cat,10,20,50.5,60",
        "\ufeffMy labels\r\n\r\nLabel;X Max;Y Max;X Min (px);Y Min;File Name\r\n"
        ";;;;;\r\ncat;50,5;60;10;20;images\\A.JPG\r\n",
        "image_id\tcategory\tx\ty\twidth\theight\na\tcat\t10\t20\t40.5\t40".encode("utf-16"),
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\n"
        "cat,10,20,40.5,40,a.jpg,200,100",
        "image, label, cx, cy, w, h\na.jpg, cat, .15125, .4, .2025, .4",
        'image_id,class,bbox\na,cat,"[10, 20, 40.5, 40]"',
    ],
    ids=range(6),
)
def test_one_box_as_people_write_it(converted, text):
    example = converted({"images/a.jpg": PHOTO, "labels.csv": text}).only
    assert (names(example), boxes(example)) == (["cat"], [[10, 20, 50.5, 60]])


def test_a_row_with_no_box_is_an_image_with_no_objects(converted):
    text = "filename,class,xmin,ymin,xmax,ymax,split\na.jpg,cat,1,2,3,4,Train\nb.jpg,,,,,,val"
    done = converted(IMAGES | {"labels.csv": text})
    assert (done.keys, names(done.examples["b.jpg"])) == ({"train": ["a.jpg"], "val": ["b.jpg"]}, [])


@pytest.mark.parametrize(
    ("text", "feature", "labels"),
    [
        ("id,label\na,10\nb,2", "label", [[1], [0]]),
        ("file,class\na.jpg,dog\na.jpg,cat\nb.jpg,dog", "labels", [[0, 1], [1]]),
        ("file,labels\na.jpg,dog|cat\nb.jpg,dog", "labels", [[0, 1], [1]]),
        ("filename, cat, dog\na.jpg, 1, 1\nb.jpg, 0, 0", "labels", [[0, 1], []]),
    ],
)
def test_image_labels(converted, text, feature, labels):
    done = converted(IMAGES | {"labels.csv": text})
    assert [each["image/class/label"] for each in done.examples.values()] == labels
    assert list(done.summary.manifest.classes) == [feature]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,1,2,3,4,cat", "no CSV file with a header"),
        ("filename,class,xmin,ymin\na.jpg,cat,1,2", "a box needs"),
        ("filename;class;xmin;ymin;xmax;ymax\na.jpg;cat;1;2;1,234;4", "line 2: .*thousands or decimals"),
        ("filename,class,xmin,ymin,xmax,ymax\na.jpg,cat,1,5,2,3,4", "line 2: it has 7 cells"),
        ("filename,animal,x,y,w,h\na.jpg,cat,1,2,3,4", "If it is one of animal"),
        ("filename,animal\na.jpg,cat", "head it label"),
        ("filename,label\n../../secret.jpg,cat", "no such file"),
    ],
)
def test_what_is_unclear_is_refused(converted, text, message):
    with pytest.raises(pixrec.PixrecError, match=message):
        converted(IMAGES | {"labels.csv": text}, format="csv")


def test_spellings_of_a_class(converted, tmp_path):
    table = support.write(
        tmp_path / "labels.csv", "file,label\na.jpg,caf\xe9 x\nb.jpg,cafe\u0301\xa0x\nb.jpg,Caf\xe9 x"
    )
    done = converted(IMAGES, labels=table)
    assert done.classes("labels") == {0: "Café x", 1: "café x"}
    assert done.findings() == {"class that is spelt almost like another": 1}

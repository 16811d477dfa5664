import pytest

from ffp.errors import FfpError
from host.media.tables import read_table
from training.data.matching import Images, rows_of_images

PATHS = ["set/train/happy/007.png", "set/train/happy/B.png", "set/train/sad/12.png"]


def units(tmp_path, text, paths=PATHS, others=("set/test/happy/B.png",)):
    """The AU12 cell of each image."""
    (tmp_path / "l.csv").write_text(text.replace(" ", "\n"), encoding="utf-8")
    images = Images(paths, [path.split("/")[-2] for path in paths], others)
    rows = rows_of_images(list(read_table(tmp_path / "l.csv", ["au12"])), images, ["au12"])
    return "".join(rows[number].cells["au12"] if number in rows else "-" for number in range(len(paths)))


@pytest.mark.parametrize("header", ["file", "Filename", "image_path", "Bild", ""])
@pytest.mark.parametrize(
    "names",
    [
        "12.png train/happy/B.png 007.png",
        "./sad/12.png ../set/train/happy/B.png happy/007.png",
        r"C:\me\train\sad\12.png C:\me\train\happy\B.png C:\me\train\happy\007.png",
        "12 train/happy/b 7",
        "12.JPG train/happy/b.JPG 007.JPG",
    ],
)
def test_names_are_followed_whatever_their_column_is_called(tmp_path, header, names):
    rows = [f"{number},{unit},{name},x" for number, (unit, name) in enumerate(zip("cba", names.split(), strict=True))]
    assert units(tmp_path, " ".join([f"n,AU12,{header},rater", *rows])) == "abc"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,AU12 12,c 7,a", "a-c"),
        ("id,AU12 12,c 7,a 99,d", "a-c"),
        ("path,AU12 test/happy/B.png,d train/sad/12.png,c", "--c"),
        ("age,AU12 12,a 30,b 7,c", "abc"),
        (",AU12,note 0,a,blurred 1,b, 2,c,", "abc"),
        ("emotion,AU12 Happy,a Happy,b Sad,c", "abc"),
    ],
)
def test_other_columns_and_other_images_rows_do_not_mislead(tmp_path, text, expected):
    assert units(tmp_path, text) == expected


def test_a_column_of_classes_tells_images_of_one_name_apart(tmp_path):
    paths = ["set/happy/a.png", "set/sad/a.png"]
    assert units(tmp_path, "image,label,AU12 a,sad,b a,happy,a", paths, ()) == "ab"
    with pytest.raises(FfpError, match="give more of its path"):
        units(tmp_path, "image,AU12 a,b a,a", paths, ())


def test_a_row_counter_is_not_taken_for_names(tmp_path):
    assert units(tmp_path, "id,AU12 0,a 1,b 2,c", [f"set/happy/{number}.png" for number in (1, 2, 3)]) == "abc"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("photo,AU12 x.jpg,a y.jpg,b z.jpg,c", "no row names an image .* the column 'photo' has 'x.jpg'"),
        ("who,AU12 ann,a bo,b cy,c", "no row names an image .* the column 'who'"),
        ("image_id,AU12 50,a 40,b 60,c", "no row names an image"),
        ("name,AU12 B.png,a", "line 2: 'B.png' may be set/train/happy/B.png or set/test/happy/B.png"),
        ("name,AU12 /old/test/sad/12.png,a /old/test/happy/007.png,b", "no row names an image"),
        ("left,right,AU12 12.png,007.png,a 007.png,12.png,b", "both 'left' and 'right' name images"),
        ("emotion,AU12 sad,c happy,a happy,b", "line 2: this row is 'sad', but would go to set/train/happy/007.png"),
    ],
)
def test_names_are_never_ignored(tmp_path, text, message):
    with pytest.raises(FfpError, match=message):
        units(tmp_path, text)

"""Folders and lists give each image its own label, or an error that names the cause."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from pcaface.loading import load_faces
from pcaface.synthetic import make_faces


def write_images(folder, *names, size=(4, 6)):
    """The i-th image is filled with the value i."""
    for value, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.full(size, value, np.uint8)).save(folder / name, "PNG")


def contents(faces):
    return list(zip(faces.images[:, 0, 0].tolist(), faces.labels.tolist(), strict=True))


def test_a_folder_per_person_is_read_in_natural_order(tmp_path):
    write_images(tmp_path, "s2/2.png", "s2/10.PNG", "s2/trip/1", "s10/a.jpg", "李雷/照片")
    faces = load_faces(tmp_path)
    assert contents(faces) == [(0, "s2"), (1, "s2"), (2, "s2"), (3, "s10"), (4, "李雷")]
    assert faces.paths[1] == tmp_path / "s2/10.PNG"
    assert faces.images.dtype == np.uint8
    assert faces.images.flags.writeable


def test_in_a_flat_folder_each_file_is_a_person(tmp_path):
    write_images(tmp_path, "ada.png", "subject01.happy", "subject01.sad")
    assert contents(load_faces(tmp_path)) == [
        (0, "ada"),
        (1, "subject01.happy"),
        (2, "subject01.sad"),
    ]


@pytest.mark.parametrize(
    ("names", "pattern", "labels"),
    [
        (["subject01.happy", "subject02.sad"], r"subject\d+", ["subject01", "subject02"]),
        (["A_B_0001.ppm", "C_0002.ppm"], r"(.+)_\d+", ["A_B", "C"]),
        (["ada/2020/1.png", "bo/2021/1.png"], r"^[^/]+", ["ada", "bo"]),
    ],
)
def test_a_pattern_picks_the_label(tmp_path, names, pattern, labels):
    write_images(tmp_path, *names)
    assert load_faces(tmp_path, label_pattern=pattern).labels.tolist() == labels


def test_stray_files_are_skipped_and_listed(tmp_path):
    write_images(tmp_path, "a/1.png", "b/1.png", "cover.png", "a/.cache/1.png", "__MACOSX/a/1.png")
    strays = ["README", "a/.DS_Store", "a/._1.png", "a/Thumbs.db", "b/WS_FTP.LOG"]
    for name in strays:
        (tmp_path / name).write_text("BMI and P1 notes, which begin as a bitmap does")
    faces = load_faces(tmp_path)
    assert contents(faces) == [(0, "a"), (1, "b")]
    others = ["cover.png", "a/.cache", "__MACOSX"]
    assert set(faces.skipped) == {tmp_path / name for name in strays + others}


def test_a_link_to_a_folder_above_is_skipped(tmp_path, symlinks):
    write_images(tmp_path, "a/1.png", "b/1.png")
    (tmp_path / "b/up").symlink_to(tmp_path)
    faces = load_faces(tmp_path)
    assert contents(faces) == [(0, "a"), (1, "b")]
    assert list(faces.skipped) == [tmp_path / "b/up"]


@pytest.mark.parametrize(
    ("name", "data"), [("2.jpg", b""), ("2.heic", b"\0\0\0\x18ftypheic"), ("2", b"\x89PNG\r\n")]
)
def test_an_unreadable_photo_is_not_a_stray(tmp_path, name, data):
    write_images(tmp_path, "a/1.png")
    (tmp_path / "a" / name).write_bytes(data)
    with pytest.raises(ValueError, match=f"a.{name}( is damaged|: Invalid input)"):
        load_faces(tmp_path)


@pytest.mark.parametrize(
    ("names", "pattern", "message"),
    [
        ([], None, "no images"),
        (["a.png", "b.png", "old/a.png"], None, "both directly"),
        (["train/a/1.png", "test/a/1.png"], None, "which folder names the person"),
        (["set/a/1.png", "set/b/1.png", "rest/1.png"], None, "set may hold many people"),
        (["train/a/1.png", "test/1.png"], None, "test may hold many people"),
        (["Train/a_1.png", "test_set/a_2.png"], None, "which folder names the person"),
        (["a_1.png", "b.png"], r"(.)_", "no label in b.png"),
        (["a.png"], "(", "not a regular expression"),
    ],
)
def test_an_ambiguous_folder_is_refused(tmp_path, names, pattern, message):
    write_images(tmp_path, *names)
    with pytest.raises(ValueError, match=message):
        load_faces(tmp_path, label_pattern=pattern)


def test_one_person_may_be_called_val_or_keep_an_album(tmp_path):
    write_images(tmp_path, "ada/trip/1.png", "bo/1.png", "Val/1.png")
    assert load_faces(tmp_path).labels.tolist() == ["ada", "bo", "Val"]


def test_mixed_sizes_name_the_odd_file_and_the_cure(tmp_path):
    write_images(tmp_path, "a.png", size=(6, 4))
    write_images(tmp_path, "b.png", "c.png")
    with pytest.raises(ValueError, match=r"a.png is 6x4\..*size=\(4, 6\)"):
        load_faces(tmp_path)
    assert load_faces(tmp_path, size=(4, 6)).images.shape == (3, 4, 6)


@pytest.mark.parametrize("threshold", [0, np.inf])
def test_threads_change_neither_order_nor_progress(tmp_path, monkeypatch, threshold):
    monkeypatch.setattr("pcaface._tasks.THREADED_FROM_SECONDS", threshold)
    write_images(tmp_path, *(f"{number}.png" for number in range(200)))
    calls = []
    faces = load_faces(tmp_path, progress=lambda *call: calls.append(call))
    assert_array_equal(faces.images[:, 0, 0], range(200))
    assert calls == [(done, 200) for done in range(1, 201)]


def test_orl_loads_exactly(data_folder):
    faces = load_faces(data_folder / "orl")
    assert faces.images.shape == (400, 112, 92)
    assert faces.images.sum() == 464221104
    assert [path.name for path in faces.skipped] == ["README"]


def test_synthetic_faces_depend_on_the_seed_alone():
    first, again, other = (make_faces(3, 2, 2, seed=seed) for seed in (0, 0, 1))
    assert_array_equal(first.images, again.images)
    assert not np.array_equal(first.images, other.images)
    assert first.labels.tolist() == ["person01"] * 4 + ["person02"] * 4 + ["person03"] * 4


@pytest.fixture(scope="module")
def load_list(tmp_path_factory):
    folder = tmp_path_factory.mktemp("list")
    write_images(folder, "a/1.png", "b, c/2.png")

    def write_and_load(text, **options):
        data = text if isinstance(text, bytes) else text.replace("HERE", str(folder)).encode()
        (folder / "list.csv").write_bytes(data)
        return load_faces(folder / "list.csv", **options)

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        "a/1.png;7\nb, c/2.png;8",
        "HERE/a/1.png;7\nHERE/b, c/2.png;8\n",
        '\ufeffpath,label\r\na\\1.png,7\r\n"b, c\\2.png",8\r\n,\r\n',
        "a/1.png\t7\rb, c/2.png\t8\r",
        "sep=;\nFaces of 1/2/2024;\n\nFile;Who\n a/1.png ; 7 \n\nb, c/2.png;8;\n",
        "a/1.png;7.0\nb, c/2.png;8.0",
        "label;path\n7;a/1.png\n8;b, c/2.png",
        ";id;file;Person\n0;1;a/1.png;7\n1;2;b, c/2.png;8",
        "# gone.png;6\na/1.png;7\n# a note\nb, c/2.png;8",
        "path;label\na/1.png;7\npath;label\nb, c/2.png;8",
        'a/1.png 7\n"b, c/2.png"   8 \n',
        'All of my faces\n# a/1.png 6\n7 a/1.png\n8 "b, c/2.png"',
        "D:\\me\\a\\1.png;7\nD:\\me\\b, c\\2.png;8",
        '/gone/a/a/1.png 7\n"/gone/a/b, c/2.png" 8',
        '7,../gone/a/1.png\n8,"../gone/b, c/2.png"',
        "id;path;person_id\n1;a/1.png;7\n2;b, c/2.png;8",
        "id;path;name\n1.0;a/1.png;7\n2.0;b, c/2.png;8",
        ";path;who\n0;a/1.png;7\n1;b, c/2.png;8",
        "path;subject;pose\na/1.png;7;left\nb, c/2.png;8;left",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(load_list, text):
    assert contents(load_list(text)) == [(0, 7), (1, 8)]


@pytest.mark.parametrize(
    "labels", [("7", "007"), ("=1+1", "李雷"), ("Na", "Nan"), ("7", "1" * 30), ("#1", "#2")]
)
def test_labels_that_are_not_all_plain_integers_stay_text(load_list, labels):
    assert load_list("{};a/1.png\n{};b, c/2.png".format(*labels)).labels.tolist() == list(labels)


def test_list_paths_may_start_from_the_current_folder(tmp_path, monkeypatch):
    write_images(tmp_path, "faces/a/1.png")
    (tmp_path / "faces/list.txt").write_text("faces/a/1.png;0")
    monkeypatch.chdir(tmp_path)
    assert contents(load_faces("faces/list.txt")) == [(0, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row names an image"),
        ("gone.png;1", "no row names an image.*gone.png"),
        ("gone.png;1\na/1.png;2", "line 1 names 'gone.png'"),
        ("subject01.sad;1\na/1.png;2", "line 1 names 'subject01.sad'"),
        ("a/1.png;1\n\ngone.png;2", "line 3 names 'gone.png'"),
        ("a/1.png", "line 1 has no label"),
        ("a/1.png;1\na/1.png;", "line 2 has no label"),
        ("a/1.png;1\na/1.png;#N/A", "line 2 has no label, only #N/A"),
        *((f"a/1.png;1\na/1.png;{no}", f"only {no}") for no in ("NA", "nan", "NULL", "None")),
        ("/gone/a/1.png;1\n/gone/z/1.png;2", "line 2 names '/gone/z/1.png'"),
        ("a/1.png 7\nb, c/2.png 8", "line 2.*quotes around a path"),
        ("id,path,who\n1,a/1.png,Ada\n2,a/1.png,Ada", "unclear.*label_column"),
        ("path,class,who\na/1.png,4C,Ada\na/1.png,4C,Bo", "unclear.*label_column"),
        ("path,subject,pupil\na/1.png,Art,Ada\na/1.png,Art,Bo", "unclear.*label_column"),
        ("path,name,surname\na/1.png,Ada,King\na/1.png,Ada,Lee", "unclear.*label_column"),
        ("path,Ada,Bo\na/1.png,1,0\na/1.png,0,1", "one-hot.*name in one column"),
        ("a/1.png;1\n;2", "line 2 has no path"),
        ("a/1.png,Ada\na/1.png,Lovelace, Ada", "line 2 has more columns"),
        ("path,label\na/1.png,Lovelace, Ada", "line 2 has more columns"),
        ("a/1.png;1;Ada", "unclear which holds the label"),
        ('a/1.png;"Ada\na/1.png;Bo\n', "line 2.*quot"),
        ("a/1.png;José".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_faulty_list_names_the_cause(load_list, text, message):
    with pytest.raises(ValueError, match=f"list.csv.*{message}"):
        load_list(text)


@pytest.mark.parametrize("column", ["who", "WHO", 3, "3"])
def test_the_label_column_can_be_named(load_list, column):
    text = "path;label;Who\na/1.png;happy;Ada\nb, c/2.png;happy;Bo"
    assert contents(load_list(text, label_column=column)) == [(0, "Ada"), (1, "Bo")]


@pytest.mark.parametrize("column", ["whom", "path", 0, 1, 3])
def test_a_wrong_label_column_lists_the_right_ones(load_list, column):
    with pytest.raises(ValueError, match=r"columns 2 \('who'\)"):
        load_list("path;who\na/1.png;Ada", label_column=column)


def test_any_space_in_a_name_is_a_space(load_list):
    assert set(load_list("a/1.png;Ada\xa0King\na/1.png;Ada  King").labels) == {"Ada King"}


def test_labels_that_differ_in_case_are_reported(load_list):
    with pytest.warns(UserWarning, match="'Ada' and 'ada'"):
        load_list("a/1.png;Ada\na/1.png;ada")


PIECES = st.sampled_from(["a/1.png", "b, c/2.png", "gone.png", "label", "7", *';,\t"#\n\r\\ \0'])


@given(st.binary() | st.lists(PIECES | st.text(max_size=3)).map("".join))
def test_any_list_gives_labelled_images_or_a_value_error(load_list, text):
    try:
        faces = load_list(text)
    except ValueError as error:
        assert "list.csv" in str(error)  # noqa: PT017
    else:
        assert len(faces.images) == len(faces.labels) > 0
        assert all(path.is_file() for path in faces.paths)


@given(
    st.lists(st.text("aé李=$'\"\\;,|#1", min_size=1), min_size=1),
    st.sampled_from(";,\t"),
)
@example(labels=[";", ";"], delimiter="\t")
def test_any_quoted_label_comes_back(load_list, labels, delimiter):
    rows = [f'a/1.png{delimiter}"' + label.replace('"', '""') + '"' for label in labels]
    assert load_list("\n".join(rows).encode()).labels.astype(str).tolist() == labels

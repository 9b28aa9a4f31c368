"""The command line gives the library's answers, in one-line errors, and destroys nothing."""

import csv
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pcaface
from pcaface.cli import main
from pcaface.cli.files import locked
from pcaface.cli.training import METHODS
from pcaface.synthetic import make_faces

FACES = make_faces(12, 2, 2, size=(30, 24))
ROOT = Path(__file__).parents[2]
NOT_FOUND = "(No such file|.*not f(ou|i)nd)"  # each system has its own words


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """Ten people in faces/, two in new/, and two models of the ten."""
    folder = tmp_path_factory.mktemp("template")
    for i, (image, label) in enumerate(zip(FACES.images, FACES.labels, strict=True)):
        path = folder / ("faces" if i < 40 else "new") / label / f"{i % 4}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    training = FACES.images[:40], FACES.labels[:40]
    pcaface.FaceRecognizer().fit(*training).save(folder / "model.npz")
    pcaface.Eigenfaces(6).fit(*training).save(folder / "eigen.npz")
    return folder


@pytest.fixture
def run(template, tmp_path, monkeypatch, capsys):
    """Run a command in a fresh copy of the template, and return what it printed."""
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "work"))

    def run_command(command, *more, code=0):
        try:
            exit_code = main([*shlex.split(command), *more])
        except SystemExit as stop:
            exit_code = stop.code
        out, err = capsys.readouterr()
        assert exit_code == code, err
        run_command.notes = err
        return json.loads(out) if "--json" in command else out

    return run_command


def start(command, **options):
    environment = {**os.environ, "PYTHONPATH": str(Path(pcaface.__file__).parent.parent)}
    environment |= options.pop("env", {})
    line = [sys.executable, "-m", "pcaface", *shlex.split(command)]
    return subprocess.Popen(line, env=environment, **options)


def snapshot():
    files = (path for path in Path().rglob("*") if path.is_file() and "lock" not in path.name)
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("", pcaface.FaceRecognizer()),
        ("--method eigenfaces -k 0.9 --wavelet haar", pcaface.Eigenfaces(0.9, wavelet="haar")),
        ("--method fisherfaces --threshold 0.1", pcaface.Fisherfaces(threshold=0.1)),
    ],
)
def test_train_and_identify_give_the_librarys_answers(run, options, model):
    assert run(f"train faces -o m.npz --json {options}")["people"] == 10
    rows = run("identify m.npz faces new --json")["matches"]
    expected = model.fit(FACES.images[:40], FACES.labels[:40]).identify(FACES.images)
    assert [(row["status"], row["label"], row["distance"]) for row in rows] == [
        match[:3] for match in expected
    ]


def test_probes_are_resized_and_strays_are_named(run):
    Image.fromarray(FACES.images[0]).resize((96, 120)).convert("RGB").save("big.jpg")
    Path("notes.txt").write_text("hello")
    [row] = csv.DictReader(io.StringIO(run("identify model.npz big.jpg notes.txt --top 2 --csv")))
    assert (row["path"], row["status"], row["label"]) == ("big.jpg", "known", "person01")
    assert float(row["distance"]) < float(row["distance_2"])
    assert run.notes == "pcaface: skipped notes.txt\n"


def test_enroll_and_remove_change_the_file(run):
    assert run("enroll model.npz new --json")["people"] == 12
    assert run("identify model.npz new/person11/0.png --json")["matches"][0]["label"] == "person11"
    assert run("remove model.npz person01 person11 --json")["people"] == 10
    labels = [row["label"] for row in run("info model.npz --json")["enrolled"]]
    assert labels == [f"person{number:02}" for number in (*range(2, 11), 12)]


def test_one_persons_albums_are_not_people(run):
    for album, person in ("trip", "person11"), ("work", "person12"):
        shutil.copytree(f"new/{person}", f"ada/{album}")
    run("enroll model.npz ada", code=1)
    assert "--label NAME, or --label-pattern '^[^/]+'" in run.notes
    assert run("enroll model.npz ada --label Ada --json")["people"] == 11
    assert run("enroll model.npz ada --label-pattern '^[^/]+' --json")["people"] == 13


def write_flat(naming, people, shots):
    Path("flat").mkdir()
    for number, shot in np.ndindex(people, shots):
        name = naming.format(
            n=number + 1,
            who=("ada", "bo", "cy", "dee")[number],
            i=shot + 1,
            how=("sad", "wry")[shot],
        )
        Image.fromarray(FACES.images[4 * number + shot]).save(f"flat/{name}", "PNG")


@pytest.mark.parametrize(
    "naming",
    [
        "User.{n}.{i}.jpg", "{who}_0{i}.png", "{who}{i}.png", "Dr {who} ({i}).png", "{n}-{i}.png",
        "subject0{n}.{how}", "{who}_{how}.png", "dr_{who}_{how}.png", "{n}{i}_{who}.png",
        "cam1_{who}_{i}.png",
    ],
)  # fmt: skip
def test_flat_shots_are_refused_with_the_pattern_that_works(run, naming):
    write_flat(naming, people=4, shots=2)
    for command in "evaluate flat", "train flat -o m.npz":
        run(command, code=1)
    advice = re.search(r"--label-pattern '.*?'", run.notes)[0]
    each = re.search(r"the pattern ('.*')", run.notes)[1]
    run(f"train flat -o m.npz --method eigenfaces {advice}")
    assert [row["images"] for row in run("info m.npz --json")["enrolled"]] == [2] * 4
    assert run(f"train flat -o n.npz --label-pattern {each} --json")["people"] == 8


@pytest.mark.parametrize("naming", ["ID-00{n}.tif", "{who}.png", "{who}_1.png", "{n}_{who}.png"])
def test_one_photo_of_each_person_trains(run, naming):
    write_flat(naming, people=4, shots=1)
    assert run("train flat -o m.npz --json")["people"] == 4


def test_a_list_with_several_columns_needs_one_named_only_for_labels(run):
    rows = (f"faces/person0{p}/{i}.png,4C,{p}\n" for p in "12" for i in "01")
    Path("list.csv").write_text("path,class,who\n" + "".join(rows))
    run("train list.csv -o m.npz", code=1)
    assert run("train list.csv -o m.npz --label-column who --json")["people"] == 2
    assert len(run("identify model.npz list.csv --json")["matches"]) == 4


def test_a_label_like_an_enrolled_one_is_reported(run):
    run("enroll model.npz new/person11 --label Person01")
    assert re.fullmatch("pcaface: warning: the labels 'person01' and 'Person01' .*\n", run.notes)


def test_a_damaged_probe_gets_an_error_row_and_the_rest_their_verdicts(run):
    command = "identify model.npz faces/person01 --top 2"
    whole = run(f"{command} --json")["matches"]
    Path("faces/person01/0.png").write_bytes(Path("faces/person01/0.png").read_bytes()[:100])
    failed, *rest = run(f"{command} --json", code=1)["matches"]
    assert rest == whole[1:]
    assert failed == dict.fromkeys(whole[0]) | {"path": whole[0]["path"], "status": "error"}
    assert re.fullmatch(r"pcaface: error: .*0\.png.*\n", run.notes)
    assert ",error," in run("identify model.npz faces/person01/0.png --csv", code=1)


def test_a_read_only_model_is_left_alone(run):
    Path("model.npz").chmod(0o444)
    before = snapshot()
    for command in "train faces", "enroll model.npz new", "remove model.npz person01":
        run(command, code=1)
        assert "model.npz: The file is read-only" in run.notes
    assert snapshot() == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_any_user_can_take_the_lock(run):
    with locked(Path("model.npz")):
        assert Path(".model.npz.pcaface-lock").stat().st_mode & 0o666 == 0o666


def test_a_typed_number_finds_an_integer_label(run):
    Path("list.csv").write_text(
        "".join(f"faces/person0{p}/{i}.png;{p}\n" for p in "12" for i in "01")
    )
    run("train list.csv -o m.npz")
    run("enroll m.npz faces/person01/2.png --label 1")
    run("remove m.npz 2")
    assert run("info m.npz --json")["enrolled"] == [{"label": 1, "images": 3}]


@pytest.mark.slow
def test_simultaneous_enrolments_lose_nobody(run):
    names = [f"guest{number}" for number in range(6)]
    processes = [start(f"enroll model.npz new/person11 --label {name}") for name in names]
    assert [process.wait() for process in processes] == [0] * len(names)
    assert set(names) < set(pcaface.load("model.npz").classes_)


def test_evaluate_reports_the_librarys_figures_and_duplicates(run):
    shutil.copy("faces/person01/0.png", "faces/person01/3.png")
    method = "--method eigenfaces -k 2 --sweep-components 1,3"
    report = run(f"evaluate faces --split fixed {method} --plot curves.png --json")
    faces = pcaface.load_faces("faces")
    result = pcaface.evaluate(pcaface.Eigenfaces(2), *faces[:2], "fixed", n_components=[1, 3])
    assert (report["accuracy"], report["cmc"]) == (result.accuracy, result.cmc.tolist())
    assert [tuple(row.values()) for row in report["sweep"]] == result.sweep
    assert report["duplicate_pairs"] == [[str(faces.paths[0]), str(faces.paths[3])]]
    assert Path("curves.png").exists()


@pytest.mark.parametrize("source", ["eigen.npz", "faces -k 6"])
def test_the_animation_adds_one_component_a_frame(run, source):
    model, *options = source.split()
    steps = run(f"reconstruct {model} faces/person01/0.png -o a.gif --json", *options)["steps"]
    with Image.open("a.gif") as animation:
        assert animation.n_frames == len(steps) == 7
    pca = pcaface.PCA(6).fit(FACES.images[:40])
    captured = [step["variance_captured"] for step in steps]
    assert captured == pytest.approx([0, *np.cumsum(pca.explained_variance_ratio_)])
    assert steps[-1]["rms_error"] ** 2 * pca.n_features_in_ == pytest.approx(
        pca.reconstruction_error(FACES.images[:1])[0]
    )


@pytest.mark.slow
def test_the_demo_says_synthetic_and_spares_a_file_of_its_name(run):
    Path("pcaface-demo.png").write_text("mine")
    assert re.search(r"synthetic(.|\n)*pcaface-demo-2.png", run("demo"))
    assert Path("pcaface-demo.png").read_text() == "mine"
    with Image.open("pcaface-demo-2.png") as picture:
        assert np.asarray(picture).std() > 0


def test_the_demo_gives_the_known_rates_on_orl(run, data_folder):
    rows = run("demo --json", str(data_folder / "orl"))["by_components"]
    assert [round(200 * row["recognition_rate"]) for row in rows[3:]] == [168, 171, 177, 179, 180]


@pytest.mark.parametrize("method", ["pca", "eigenfaces"])
def test_train_can_choose_plain_jacobi(run, method):
    run(f"train faces --method {method} -k 3 --svd-solver jacobi -o plain.npz")
    assert pcaface.load("plain.npz").svd_solver == "jacobi"


def test_own_results_may_be_replaced(run):
    run("train faces --method pca -k 3 -o eigen.npz --force")
    for output in "a.png", "a.gif", "a.png", "a.gif":
        run(f"reconstruct eigen.npz faces/person01/0.png --steps 1 -o {output}")
    run("train faces --method eigenfaces")
    assert isinstance(pcaface.load("model.npz"), pcaface.Eigenfaces)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train gone", f"gone: {NOT_FOUND}"),
        ("train faces -o gone/m.npz", "no folder gone"),
        ("train faces -o new/person11/0.png --force", "no readable model"),
        ("train new", "10 people who would be forgotten"),
        ("train faces -k 3", "--components does not apply"),
        ("train faces --method eigenfaces -k 999", "40"),
        ("train faces --method eigenfaces --wavelet nope", "nope"),
        ("train faces --method eigenfaces --level 2", "needs a --wavelet"),
        ("train faces --false-accept-rate 5", "between 0 and 1"),
        ("identify new/person11/0.png model.npz", "not a model"),
        ("identify model.npz gone.png new", f"gone.png: {NOT_FOUND}"),
        ("enroll model.npz new/person11", "--label NAME"),
        ("enroll model.npz new/person11/0.png", "--label NAME"),
        ("enroll gone.npz new", f"gone.npz: {NOT_FOUND}"),
        ("remove model.npz person01 nobody", "'nobody'"),
        ("evaluate faces --train-size 2", "needs --split fixed"),
        ("evaluate faces --plot new/person11/0.png", "not drawn by pcaface"),
        ("reconstruct faces new/person11/0.png -o new/person11/0.png", "not drawn by pcaface"),
        ("reconstruct eigen.npz new/person11/0.png -o eigen.npz", "must end in"),
        ("reconstruct eigen.npz new/person11/0.png -k 7", "has 6 components"),
        ("reconstruct model.npz new/person11/0.png", "--method eigenfaces"),
        ("demo -o new/person11/0.png", "not drawn by pcaface"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(run, command, message):
    before = snapshot()
    assert run(command, code=1) == ""
    assert re.fullmatch(f"pcaface: error: .*{message}.*\n", run.notes)
    assert snapshot() == before


def test_info_names_the_release_that_wrote_a_model(run):
    assert run("info model.npz --json")["written_by"] == run("info --json")["version"]
    assert run("info --json", str(ROOT / "tests/models/v1/pca.npz"))["written_by"] == "0.1.0"


def test_the_help_tells_which_methods_take_an_option_and_their_defaults(run):
    text = " ".join(run("train --help").partition("\nmethod:")[2].split())
    helps = dict(re.findall(r"--([a-z-]+)(.*?)(?= -|$)", text))
    for option in "wavelet", "level", "metric", "skip", "svd-solver":
        for method in "eigenfaces", "fisherfaces", "pca":
            defaults, name = METHODS[method]().get_params(), option.replace("-", "_")
            if scope := re.search(r"(not )?for (\w+):", helps[option]):
                assert (name in defaults) == ((scope[2] == method) != bool(scope[1]))
            if defaults.get(name) is not None:
                assert f"(default: {defaults[name]})" in helps[option]


@pytest.mark.parametrize("command", ["", "fly", "train", "train faces --size 9", "info --top"])
def test_wrong_usage_is_one_line_with_code_2(run, command):
    run(command, code=2)
    assert re.fullmatch(r"pcaface: error: .*--help\)\n", run.notes)


def test_labels_stay_text(run):
    labels = ["=1+1", "@home", "[red]$x$[/]", "李雷", "\x1b[2J\n"]
    for label in labels:
        run("enroll model.npz new/person11/0.png --label", label)
    assert [row["label"] for row in run("info model.npz --json")["enrolled"]][10:] == labels
    cells = [row[0] for row in csv.reader(io.StringIO(run("info model.npz --csv")))]
    assert cells[11:] == ["'=1+1", "'@home", "[red]$x$[/]", "李雷", r"\x1b[2J\n"]
    assert run("info model.npz").splitlines()[-3:] == [
        "[red]$x$[/]       1",
        "李雷              1",
        r"\x1b[2J\n         1",
    ]


def test_an_ascii_terminal_and_a_closed_pipe_give_no_traceback(run):
    run("enroll model.npz new/person11 --label 李雷")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    out, err = start("info model.npz", env={"PYTHONIOENCODING": "ascii"}, **pipes).communicate()
    assert (rb"\u674e\u96f7" in out, err) == (True, b"")
    with start("info model.npz", **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_json_has_no_infinity(run):
    assert run("train faces --face-threshold inf --json")["face_threshold"] is None


def test_ctrl_c_and_a_missing_extra_are_one_line(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(pcaface.FaceRecognizer, "fit", interrupt)
    run("train faces", code=130)
    assert run.notes == "pcaface: interrupted\n"
    monkeypatch.setitem(sys.modules, "rich", None)
    run("train faces", code=1)
    assert run.notes.endswith("python -m pip install pillow matplotlib rich\n")


def test_progress_bars_appear_only_on_a_terminal(run, monkeypatch):
    run("train faces --method pca -o pca.npz")
    assert run.notes == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert run("train faces --method pca -o pca.npz --json")["images"] == 40
    assert re.search("Reading images.*100%(.|\n)*Training.*100%", run.notes)


@pytest.mark.slow
def test_the_manuals_commands_run(run):
    page = (ROOT / "docs/cli.md").read_text(encoding="utf-8")
    commands = re.findall(r"^pcaface (.*?)(?: +#.*)?$", page, re.MULTILINE)
    assert len(commands) >= 8
    shutil.copy("new/person11/0.png", "visitor.png")
    shutil.copytree("new/person12", "ada")
    for command in commands:
        assert run(command)

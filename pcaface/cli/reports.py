"""``pcaface evaluate`` and ``info``."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pcaface import evaluation, plot
from pcaface._archive import written_by
from pcaface._backend import build_info
from pcaface.cli import files, reading, sheets
from pcaface.cli.output import Record, Report, Share, note, progress
from pcaface.cli.training import describe, make_model, method_of
from pcaface.models import load
from pcaface.pca import PCA
from pcaface.plot.canvas import CHART_INCHES, figure_to_draw_on
from pcaface.recognition import Eigenfaces, Fisherfaces, Recognizer

SPLIT_OPTIONS = {"folds": ["kfold"], "train_size": ["fixed", "random"], "repeats": ["random"]}


def evaluate(options: Namespace) -> Report:
    model = make_model(options)
    settings = {name: vars(options)[name] for name in SPLIT_OPTIONS}
    settings = {name: value for name, value in settings.items() if value is not None}
    for name in settings:
        if options.split not in SPLIT_OPTIONS[name]:
            splits = " or ".join(SPLIT_OPTIONS[name])
            raise ValueError(f"--{name.replace('_', '-')} needs --split {splits}")
    files.check_picture_path(options.plot)
    faces = reading.read_for(model, reading.list_people(options), options.size, crop=options.crop)
    faces = reading.without_faceless(model, faces)
    if options.non_faces:
        paths = files.image_paths([options.non_faces])
        settings["non_faces"] = files.each(paths, faces.read, "Reading images")
    with progress("Evaluating") as advance:
        result = evaluation.evaluate(
            model,
            faces.images,
            faces.labels,
            options.split,
            seed=options.seed,
            stranger_people=options.stranger_people,
            n_components=options.sweep_components,
            levels=options.sweep_levels,
            progress=advance,
            **settings,
        )

    duplicates = [[str(faces.paths[i]) for i in pair] for pair in result.duplicates]
    if duplicates:
        note(f"duplicates flatter the result: {' is the same image as '.join(duplicates[0])}")
    if options.plot:
        charts = [(plot.cmc, True), (plot.roc, result.roc), (plot.sweep, result.sweep)]
        _draw_panels([partial(draw, result) for draw, has in charts if has], options.plot, 6)
    facts = {"method": method_of(model), "split": options.split, **_figures(result)}
    sweep = [
        {"level": level, "components": count, "accuracy": Share(accuracy)}
        for level, count, accuracy in result.sweep
    ]
    details = {"cmc": result.cmc.tolist(), "duplicate_pairs": duplicates}
    return Report(facts, "sweep", sweep, details)


def info(options: Namespace) -> Report:
    if options.model is None:
        if options.plot:
            raise ValueError("--plot needs a model to draw")
        build = build_info()
        return Report({**build, "available": " ".join(build["available"])})
    files.check_picture_path(options.plot)
    model = load(options.model)
    counts: Counter[str | int] = Counter()
    panels: list[Callable[..., object]] = []
    if isinstance(model, PCA | Eigenfaces | Fisherfaces):
        panels.append(partial(plot.eigenfaces, model))
    if isinstance(model, PCA | Eigenfaces):
        panels.append(partial(plot.spectrum, model))
    if isinstance(model, Recognizer):
        counts.update(model.labels_.tolist())
        _, _, _, *samples, _ = model.calibration_
        panels += [partial(plot.distances, model)] * any(map(len, samples))
    if options.plot:
        width, heights = 10.0, [CHART_INCHES[1]] * len(panels)
        if counts and model.pictures_ is not None:
            panels.insert(0, partial(sheets.draw_gallery, model))
            wide, high = sheets.gallery_inches(model)
            width, heights = max(width, wide), [high * max(width / wide, 1), *heights]
        if not panels:
            raise ValueError(f"{options.model} has nothing to draw")
        _draw_panels(panels, options.plot, width, heights)
    rows = [{"label": label, "images": count} for label, count in counts.items()]
    facts = describe(model, options.model) | {"written_by": written_by(options.model)}
    return Report(facts, "enrolled", rows)


def _figures(result: evaluation.Evaluation) -> Record:
    rates = {
        "accuracy": result.accuracy,
        "interval_low": result.interval[0],
        "interval_high": result.interval[1],
        "equal_error_rate": result.equal_error_rate,
    }
    if result.open_set:
        for name in "named_rightly", "named_wrongly", "strangers_named", "non_faces_rejected":
            rates[name] = getattr(result.open_set, name)
    return {
        "probes": result.n_probes,
        "errors": result.n_errors,
        **{name: None if rate is None else Share(rate) for name, rate in rates.items()},
        "duplicates": len(result.duplicates),
    }


def _draw_panels(
    panels: list[Callable[..., object]], path: Path, width: float, heights: Sequence[float] = ()
) -> None:
    """Write one picture with these plots from top to bottom. The sizes are in inches."""
    heights = heights or [CHART_INCHES[1]] * len(panels)
    figure = figure_to_draw_on(None, (width, sum(heights)))
    places = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)
    for draw, place in zip(panels, places.flat, strict=True):
        draw(figure=place)
    files.save_figure(figure, path)

"""Every public name has a NumPy-style docstring that fits it, and a place in the site."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import pcaface
from pcaface import evaluation, plot, recognition, synthetic, wavelet

API_PAGES = Path(__file__).parents[2] / "docs" / "api"
PUBLIC = {
    name: getattr(module, name)
    for module in (pcaface, evaluation, plot, synthetic, wavelet)
    for name in module.__all__
    if callable(getattr(module, name))
} | {name: getattr(recognition, name) for name in ("Match", "Calibration", "Trial", "Trials")}
CLASSES = {
    name: value
    for name, value in PUBLIC.items()
    if inspect.isclass(value) and not issubclass(value, BaseException)
}
MEMBERS = {
    f"{owner}.{name}": member
    for owner, kind in CLASSES.items()
    for name, member in inspect.getmembers(kind)
    if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
}
CALLS = {name: value for name, value in (PUBLIC | MEMBERS).items() if inspect.isfunction(value)}


def sections(thing):
    """The text under each heading."""
    _, *parts = re.split(r"^([A-Z][\w ]+)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(thing, heading):
    """The names that are listed under this heading."""
    entries = re.findall(r"^\S.*", sections(thing).get(heading, ""), flags=re.M)
    return {name.strip(" *\\") for entry in entries for name in entry.split(" : ")[0].split(",")}


def parameters(call):
    return set(inspect.signature(call).parameters) - {"self"}


@pytest.mark.parametrize("name", PUBLIC | MEMBERS)
def test_it_has_a_docstring(name):
    assert inspect.getdoc((PUBLIC | MEMBERS)[name])


@pytest.mark.parametrize("name", CALLS)
def test_a_call_describes_its_parameters_and_its_result(name):
    call = CALLS[name]
    assert described(call, "Parameters") == parameters(call)
    assert ("Returns" in sections(call)) == (call.__annotations__["return"] is not None)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_describes_its_parameters_and_attributes(name):
    kind = CLASSES[name]
    attributes = described(kind, "Attributes")
    is_result = issubclass(kind, tuple) or (
        dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen
    )
    if is_result:
        assert {field for field in parameters(kind) if not field.startswith("_")} <= attributes
    else:
        assert described(kind, "Parameters") == parameters(kind)
        assert attributes or not inspect.getmembers(kind, lambda m: isinstance(m, property))


def test_the_site_lists_every_public_name():
    text = "".join(page.read_text(encoding="utf-8") for page in API_PAGES.glob("*.rst"))
    listed = set(re.findall(r"auto(?:class|exception|function):: [\w.]+\.(\w+)", text))
    for module in re.findall(r"automodule:: pcaface\.(\w+)", text):
        listed.update(getattr(pcaface, module).__all__)
    assert listed == set(PUBLIC)

"""What PyInstaller cannot see: the learnt numbers, and everything that is imported on use."""

from importlib.util import find_spec

from PyInstaller.utils.hooks import (  # type: ignore[import-untyped, import-not-found, unused-ignore]
    collect_data_files,
    collect_submodules,
)

# A frozen program gets those extras that are installed when it is built.
EXTRAS = {
    "PIL": ["PIL.Image", "PIL.ImageDraw", "PIL.ImageFile", "PIL.ImageFont", "PIL.PngImagePlugin"],
    "pillow_heif": ["pillow_heif"],
    "matplotlib": ["matplotlib.figure", "matplotlib.backends.backend_agg"],
    "rich": ["rich.cells", "rich.console", "rich.progress"],
}

datas = collect_data_files("pcaface", includes=["**/*.npz", "**/*.json"])
hiddenimports = [
    *collect_submodules("pcaface", lambda name: "_pyinstaller" not in name),
    *(module for package, modules in EXTRAS.items() if find_spec(package) for module in modules),
]

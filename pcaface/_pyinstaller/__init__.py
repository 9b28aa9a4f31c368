"""PyInstaller finds the hook in this folder through an entry point of the package."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]

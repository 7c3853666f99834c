"""Finds the `remit` command."""

from importlib import metadata
from pathlib import Path


def binary() -> Path:
    """The command that was installed with this package, whether or not it is on the PATH."""
    for file in metadata.files("remitrun") or []:
        if file.name in ("remit", "remit.exe") and (path := Path(file.locate()).resolve()).is_file():
            return path
    raise FileNotFoundError("the command `remit` is missing: install the remitrun wheel again")

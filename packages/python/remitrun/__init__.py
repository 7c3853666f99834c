"""Remit for Python: a client of `remit serve`, its guard, and the path of the command."""

from .client import Problem, Remit
from .command import binary
from .guard import Guard, Rejected
from .types import Json

__all__ = ["Guard", "Json", "Problem", "Rejected", "Remit", "binary"]

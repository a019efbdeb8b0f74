"""Optional dependencies."""

from importlib import import_module
from typing import Any

from .errors import InputError


def needed(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{error}; install it with: pip install 'tabrl[{extra}]'") from None

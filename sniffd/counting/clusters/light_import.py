"""Imports scikit-learn's DBSCAN without the libraries that only its other estimators use.

scipy.stats, and pandas where it is installed, would double the time that the import takes, and its memory.
"""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any


class _Deferred(ModuleType):
    """Stands in for scipy.stats, and imports it when one of its names is first used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _DeferredName(name)


class _DeferredName:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(getattr(import_module("scipy.stats"), self._name), attribute)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.__getattr__("__call__")(*arguments, **options)


@cache
def dbscan_class() -> Any:
    stand_ins: dict[str, Any] = {"scipy.stats": _Deferred("scipy.stats"), "pandas": None}
    absent = stand_ins.keys() - sys.modules.keys()
    sys.modules.update({name: stand_ins[name] for name in absent})
    try:
        return import_module("sklearn.cluster").DBSCAN
    finally:
        for name in absent:
            del sys.modules[name]

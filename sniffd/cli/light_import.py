"""Imports scikit-learn's DBSCAN without the libraries that only its other estimators use.

scipy.stats, and pandas where it is installed, would double the time that the import takes, and its memory.
"""

import sys
import threading
from importlib import import_module
from types import ModuleType
from typing import Any

from sniffd.cli.background_writer import THREAD_NAME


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


def import_dbscan() -> None:
    """Only for the start of sniffd's own commands, since it changes for a moment what an import finds."""
    # Another thread might import a stand-in. The log's imports nothing.
    if sum(thread.name != THREAD_NAME for thread in threading.enumerate()) > 1:
        return
    stand_ins: dict[str, Any] = {"scipy.stats": _Deferred("scipy.stats"), "pandas": None}
    absent = stand_ins.keys() - sys.modules.keys()
    sys.modules.update({name: stand_ins[name] for name in absent})
    try:
        import_module("sklearn.cluster")
    finally:
        for name in absent:
            del sys.modules[name]

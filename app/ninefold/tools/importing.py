"""Imports a Python toolset, which may import the modules beside it.

Python knows one module by each name, but two services in one process may each have a `tools.py` and a
`db.py`. So before a folder's toolset is imported, the modules of the same names that came from another
toolset's folder are forgotten. The code that has imported them keeps its own.
"""

import importlib
import importlib.util
import pkgutil
import sys
from pathlib import Path
from types import ModuleType

from ninefold.domain.jsontext import digest
from ninefold.errors import SetupError

_our_folders: set[str] = set()  # Those that were not on the path until we put them there.


def import_toolset(source: str, folder: Path) -> ModuleType:
    if not source.endswith(".py"):
        _prefer(folder.resolve())
        return importlib.import_module(source)
    path = (folder / source).resolve()
    if not path.is_file():
        raise SetupError(f"there is no file {path}")
    _prefer(path.parent)
    # Under its own name if that leads to this file, so that a host or a test that imports it shares it.
    if path.stem.isidentifier() and _file_of(path.stem) == path:
        return importlib.import_module(path.stem)
    return _import_file(f"ninefold_toolset_{digest(str(path))[:12]}", path)


def _prefer(folder: Path) -> None:
    """Puts the folder before those of other toolsets, but after the rest, so that it shadows no library."""
    importlib.invalidate_caches()
    if str(folder) not in sys.path:
        _our_folders.add(str(folder))
        sys.path.append(str(folder))
    others = [each for each in sys.path if each in _our_folders and each != str(folder)]
    sys.path[:] = [each for each in sys.path if each not in others] + others
    for name in [each.name for each in pkgutil.iter_modules([str(folder)]) if each.name in sys.modules]:
        file = _file_of(name)
        if file and str(file.parents[file.stem == "__init__"]) in others:
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]


def _file_of(name: str) -> Path | None:
    """The file that `import name` gives."""
    spec = (
        getattr(sys.modules[name], "__spec__", None)
        if name in sys.modules
        else importlib.util.find_spec(name)
    )
    return Path(spec.origin).resolve() if spec and spec.origin and spec.has_location else None


def _import_file(name: str, path: Path) -> ModuleType:
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]

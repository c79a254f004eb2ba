"""Imports a Python toolset, which may import the modules beside it.

Python knows one module by each name, but two services in one process, or a service and its host, may each
have a `db.py`. While a toolset is loaded, such a name means the file beside it. Afterwards the name goes back
to the module that had it, and the toolset keeps what it has imported. A library's name is never taken over.
"""

import importlib
import importlib.util
import pkgutil
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from ninefold.domain.jsontext import digest
from ninefold.errors import SetupError

_one_at_a_time = threading.RLock()
_own_modules: defaultdict[Path, dict[str, ModuleType]] = defaultdict(dict)  # Each folder's, by a taken name.


@contextmanager
def imported_toolset(source: str, folder: Path) -> Iterator[ModuleType]:
    """Read its annotations inside the block, since those of a class are looked up by its module's name."""
    path = (folder / source).resolve() if source.endswith(".py") else None
    if path and not path.is_file():
        raise SetupError(f"there is no file {path}")
    with _one_at_a_time, _neighbours_first(path.parent if path else folder.resolve()):
        yield _import_file(path) if path else importlib.import_module(source)


@dataclass
class _FolderFinder:
    folder: Path
    names: set[str]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(self.folder)]) if name in self.names else None


@contextmanager
def _neighbours_first(folder: Path) -> Iterator[None]:
    importlib.invalidate_caches()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # Last, so that it shadows no library.
    taken = {each.name for each in pkgutil.iter_modules([str(folder)]) if _is_taken(each.name, folder)}
    theirs = _swap(taken, _own_modules[folder])
    sys.meta_path.insert(0, finder := _FolderFinder(folder, taken))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        _own_modules[folder] = _swap(taken, theirs)


def _is_taken(name: str, folder: Path) -> bool:
    """Does the name lead to a file in another folder, which is no library's?"""
    if name in sys.stdlib_module_names or name in ("ninefold", "__main__") or not (file := _file_of(name)):
        return False
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return not is_library and file not in (
        (folder / f"{name}.py").resolve(),
        (folder / name / "__init__.py").resolve(),
    )


def _swap(names: set[str], modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
    """Puts these modules in place of those with these names and their submodules, and returns those."""
    replaced = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}
    sys.modules.update(modules)
    return replaced


def _file_of(name: str) -> Path | None:
    """The file that `import name` gives."""
    module = sys.modules.get(name)
    spec = getattr(module, "__spec__", None) if name in sys.modules else importlib.util.find_spec(name)
    return Path(spec.origin).resolve() if spec and spec.origin and spec.has_location else None


def _import_file(path: Path) -> ModuleType:
    """A host or a test that imports the same file must get the same module, or its patches would miss."""
    for module in list(sys.modules.values()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        if file.endswith(path.name) and Path(file).resolve() == path:
            return module
    if name := _name_in_package(path):
        return importlib.import_module(name)
    if path.stem.isidentifier() and _file_of(path.stem) == path:
        return importlib.import_module(path.stem)
    name = f"ninefold_toolset_{digest(str(path))[:12]}"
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


def _name_in_package(path: Path) -> str | None:
    """Its dotted name, if it is in a package that can be imported."""
    for package in path.parents:
        parts = path.with_suffix("").relative_to(package.parent).parts
        if not ((package / "__init__.py").is_file() and all(part.isidentifier() for part in parts)):
            break
        if _file_of(package.name) == package / "__init__.py":
            return ".".join(parts)
    return None

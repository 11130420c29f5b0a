"""The import paths under which earlier releases stored our providers in users' state.

Pulumi unpickles a provider by its path, also in `refresh` and `destroy`, which run no program. So the package answers
to the old paths, whether it is imported as `components` or as `gke_zero`.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "pin.PinProvider": "pin",
    "guards.adoption.AdoptionProvider": "adoption",
    "guards.claim.ClaimProvider": "claim",
    "guards.deletion.DeletionLockProvider": "deletion_lock",
    "guards.pool.PoolGuardProvider": "pool_guard",
    "resources.ClassProvider": "compute_class",
    "resources.NamespaceDefaultProvider": "compute_class",
    "resources.WarmHoursProvider": "warm_hours",
}
"""From a stored path, below the package, to the module here that has the class now."""

_PROVIDERS = __name__.rpartition(".")[0]
_STORED = {f"{_PROVIDERS.rpartition('.')[0]}.{path}": module for path, module in MOVED.items()}


class _OldModules:
    """Finds and makes each old module on its first import, since a command must not load Pulumi."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_ours = name.startswith(_PROVIDERS.rpartition(".")[0] + ".")
        is_old = is_ours and any(stored.startswith(f"{name}.") for stored in _STORED)
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for stored, home in _STORED.items():
            old_module, _, name = stored.rpartition(".")
            if old_module == module.__name__:
                setattr(module, name, getattr(import_module(f"{_PROVIDERS}.{home}"), name))


def answer_to_old_paths() -> None:
    # First, or the stale __pycache__ of an old folder in a checkout would pass for a package.
    sys.meta_path.insert(0, _OldModules())

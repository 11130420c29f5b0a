"""Gives `PoolSettings(machine_typ=...)` the errors that a stack file gets."""

import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from .problems import SettingsError

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass as WithOurErrors
else:

    class WithOurErrors(type(BaseModel)):
        """Raises our errors when a model is called.

        It is a metaclass, since pydantic would call an `__init__` of ours for nested settings too.
        """

        def __call__(cls, /, **written):
            try:
                return super().__call__(**written)
            except ValidationError:
                from .validation import validate  # It imports the models.

                caller = sys._getframe(1)
                source = f"{cls.__name__} at {Path(caller.f_code.co_filename).name}:{caller.f_lineno}"
                raise _error_type(sys.modules.get("pulumi"))(source, validate(cls, written)[1]) from None


__all__ = ["WithOurErrors"]


@cache
def _error_type(pulumi: Any) -> type[SettingsError]:
    """SettingsError, which in a program is also a RunError, so that Pulumi shows it with no traceback."""
    return type(SettingsError.__name__, (SettingsError, pulumi.RunError), {}) if pulumi else SettingsError

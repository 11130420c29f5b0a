"""Makes `PoolSettings(machine_typ=...)` raise the errors that a stack file gets."""

import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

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
                raise _error_type()(source, validate(cls, written)[1]) from None


__all__ = ["WithOurErrors"]


@cache
def _error_type() -> type[SettingsError]:
    """Returns a SettingsError that is also a RunError, which Pulumi shows with no traceback."""
    from pulumi import RunError  # Only a program gets here: the command uses `validate`.

    return type(SettingsError.__name__, (SettingsError, RunError), {})

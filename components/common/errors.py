"""Failures that a user can fix. Each message names the cause and the fix, and needs no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class GkeZeroError(Exception):
    """Base of every failure that is shown as its message alone."""


class InputError(GkeZeroError):
    """A file, a setting or an argument is wrong."""


class ClusterError(GkeZeroError):
    """A live cluster cannot be reached, or is in no state to be changed safely."""


class ApiError(ClusterError):
    """The Kubernetes API answered with an error status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def ignoring(status: int) -> Iterator[None]:
    """Ends the block quietly if the API answers with this status."""
    try:
        yield
    except ApiError as error:
        if error.status != status:
            raise

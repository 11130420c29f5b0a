"""Checks the options that several commands take."""

from ..common.errors import InputError


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"--threshold: {threshold:g} is not a share from 0 to 1. For 65%, write 0.65.")

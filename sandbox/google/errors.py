"""An error as Google's APIs give it."""

from typing import Any

from .. import SandboxError

_REASONS = {400: "badRequest", 403: "forbidden", 404: "notFound", 409: "alreadyExists"}


class GoogleError(SandboxError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def body(self) -> dict[str, Any]:
        detail = {"message": str(self), "domain": "global", "reason": _REASONS.get(self.status, "backendError")}
        return {"error": {"code": self.status, "message": str(self), "errors": [detail]}}


def not_found(path: str) -> GoogleError:
    return GoogleError(404, f"Not found: {path}.")


def already_exists(path: str) -> GoogleError:
    return GoogleError(409, f"Already exists: {path}.")

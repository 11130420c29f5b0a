"""Where this copy of gke-zero came from. It is not on PyPI, so its bare name would be a stranger's package."""

import json
import re
import subprocess
from importlib.metadata import distributions
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ...common.errors import InputError
from ...common.text import plain

_ASK = "Give it with --source, such as git+https://example.com/gke-zero@COMMIT or the URL of a wheel."


def requirement(source: str) -> str:
    """The line for requirements.txt."""
    if not re.fullmatch(r"[a-z][a-z0-9+]*://[!-~]+", source):
        raise InputError(f"{plain(source)!r} is not a URL that pip can install from. {_ASK}")
    # A token has no place in a repository. The user of an SSH URL is no secret.
    public = re.sub(r"^((?:git\+)?https?://)[^/]*@", r"\1", source)
    # Older pip refuses a Git URL that has no host.
    return f"gke-zero @ {public.replace('git+file:///', 'git+file://localhost/')}"


def installed_from() -> str:
    """The URL that pip recorded, with the commit or the wheel's hash."""
    records = (each.read_text("direct_url.json") for each in distributions(name="gke-zero"))
    if record := next(filter(None, records), None):
        return source_in(json.loads(record))
    raise InputError(f"pip has no record of where this copy of gke-zero came from. {_ASK}")


def source_in(record: dict[str, Any]) -> str:
    url: str = record["url"]
    if vcs := record.get("vcs_info"):
        return f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if digest := record.get("archive_info", {}).get("hashes", {}).get("sha256"):
        return f"{url}#sha256={digest}"
    return _of_a_clone(url) if "dir_info" in record else url


def _of_a_clone(url: str) -> str:
    """A folder's commit at its origin. One that the origin lacks can be had only from the folder."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", url2pathname(urlsplit(url).path), *arguments]
        try:
            return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).strip()
        except (OSError, subprocess.CalledProcessError):
            return ""

    if git("rev-parse", "--show-prefix") or not (commit := git("rev-parse", "--verify", "HEAD")):
        return url
    origin = re.sub(r"^([^/:@]+@[^/:]+):", r"ssh://\1/", git("remote", "get-url", "origin"))
    is_pushed = "://" in origin and git("branch", "--remotes", "--contains", commit, "--list", "origin/*")
    return f"git+{origin if is_pushed else url}@{commit}"

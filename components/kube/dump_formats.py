"""What people give in place of a dump, and what surrounds the objects in one."""

import re
from pathlib import PurePath

from ..common.errors import InputError
from .objects import Object
from .snapshot import ALL_KINDS

_TOO_LITTLE = "which leaves out too much"
_OTHER_FORMATS = {
    "is empty, so {tool} may have failed": r"\s*\Z",
    f"is the output of `kubectl describe`, {_TOO_LITTLE}": r"\s*Name:( {2,}|\t)",
    f"is kubectl's table, {_TOO_LITTLE}": r"\s*(NAMESPACE +)?(NAME|LAST SEEN|POD) {2,}",
    f"is the output of `kubectl get -o name`, {_TOO_LITTLE}": r"\s*(node|pod)/\S+\s*$",
    "is the output of `kubectl cluster-info`, which has only addresses": r"\s*(\x1b\S*?m)?Kubernetes (control|master)",
    "is only the message of `kubectl cluster-info dump`, so give the folder that it names": r"\s*Cluster info dumped",
    "starts with a message from kubectl, so leave out `2>&1`": (
        r"\s*([Ee]rror|Warning|WARNING|Unable to|The connection|No resources found|[EWI]\d{4} )"
    ),
    "starts with a shell's prompt and command, so keep only what kubectl printed": r"\s*(\S*[$%>] )?kubectl ",
    "starts with a Markdown fence, so keep only what is inside it": r"\s*```",
    "is an HTML page, such as a proxy's or a sign-in page": r"(?i)\s*<(!doctype|html|head|body|\?xml)",
    "is a tar archive, so unpack it and give the folder": r"(?s).{240,257}ustar",
    "is a zip archive, so unpack it and give the folder": r"PK\x03\x04",
}
_OTHER_DOCUMENTS = {
    "is gcloud's description of pools, which goes after --pools": r"machineType\W+\w|nodePools\W",
    "is a kubeconfig, which goes after --kubeconfig": r"current-context\W",
}
_STACK_SETTING = r"(?m)gke-zero:|^ +([-\w.]+:)?location:"  # With any prefix, or none.
_LOG_START = r"(?m)^==== START (logs for .*) ====\r?$"

_PLURALS = {f"{name.lower()}{'es' if name.endswith('s') else 's'}": kind for name, kind in ALL_KINDS.items()} | {
    short: ALL_KINDS[name] for short, name in (("pvs", "PersistentVolume"), ("pvcs", "PersistentVolumeClaim"))
}


class NotADumpError(InputError):
    """The text is something else altogether, as opposed to a damaged dump."""


def other_format(text: str, tool: str = "kubectl") -> str | None:
    """What the text is, if its first lines show that it is not the JSON or YAML that `tool` should have written."""
    found = (what for what, pattern in _OTHER_FORMATS.items() if re.match(pattern, text, re.MULTILINE))
    return next((what.format(tool=tool) for what in found), None)


def other_document(text: str) -> str | None:
    """What a document that holds no Kubernetes objects is, if it belongs to another of doctor's options."""
    start = text[:100_000]
    if is_stack_file(start):
        return "is a stack file, which goes after --pools"
    return next((what for what, pattern in _OTHER_DOCUMENTS.items() if re.search(pattern, start)), None)


def is_stack_file(text: str) -> bool:
    """Whether it is YAML with a top-level `config` that holds our settings. A pool's YAML has a `config` too."""
    is_gclouds = re.search(r"(?m)^(name|nodePools|selfLink):|^- ", text)
    return not (is_gclouds or text.lstrip().startswith("[")) and bool(re.search(_STACK_SETTING, text))


def without_logs(text: str) -> str:
    """The output of `kubectl cluster-info dump` without the containers' logs between its lists."""
    parts, position, starts = [], 0, re.compile(_LOG_START)
    while found := starts.search(text, position):
        parts.append(text[position : found.start()])
        closing = f"==== END {found[1]} ===="
        position = text.find(closing, found.end())
        if position < 0:
            raise InputError("is cut off in a container's log")
        position += len(closing)
    return "".join([*parts, text[position:]])


def kind_named_by(path: str) -> type[Object] | None:
    """The kind that a file's name or folder stands for, as in `nodes.json` or `pods/default.json`."""
    file = PurePath(path)
    names = (name.partition(".")[0].replace("-", "").lower() for name in (file.parent.name, file.name))
    return next((_PLURALS[name] for name in names if name in _PLURALS), None)

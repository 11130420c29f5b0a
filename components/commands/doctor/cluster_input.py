"""Checks doctor's options, and reads the cluster from dumps or from its API server."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from ...common.errors import InputError
from ...common.reading import STDIN, check_size, name_of, read_text
from ...common.text import plain
from ...kube.dump import DUMP_ADVICE, Dump, kind_named_by, snapshot_from_dumps
from ...kube.objects import LAST_YEAR, Node
from ...kube.snapshot import ALL_KINDS, Snapshot, read_snapshot
from ...simulation.cluster_pools import ClusterName
from ..output import progress_line

MAX_DUMP_BYTES = 2 * 2**30  # 5,000 nodes and their pods fit. The other inputs take reading.MAX_BYTES.
_BUNDLE_FOLDER = "cluster-resources"
_SUFFIXES = (".json", ".yaml", ".yml", ".json.gz", ".yaml.gz", ".yml.gz")


def files_and_nodes(sources: Sequence[str], remove: Sequence[str], more: Sequence[str]) -> tuple[list[str], list[str]]:
    """Splits the arguments. --from and --remove take several words, but Typer gives each only its first."""
    if more and not (sources or remove):
        raise InputError(f"{plain(more[0])}: put --from before a file, or --remove before a node.")
    files = [word for word in more if not remove or (sources and (word == STDIN or _is_file(word)))]
    words = [*remove, *(word for word in more if word not in files)]
    nodes = [name.removeprefix("node/") for word in words for name in word.replace(",", " ").split()]
    if remove and not nodes:
        raise InputError("--remove needs the name of a node.")
    return [*sources, *files], nodes


def _is_file(word: str) -> bool:
    try:
        return Path(word).exists()
    except OSError:  # A list of nodes can be longer than any file name.
        return False


def parse_time(text: str | None) -> datetime:
    if text is None:
        return datetime.now(UTC).replace(microsecond=0)
    example = "Write it as 2026-12-01T12:00:00Z, or with an offset such as +01:00."
    try:
        time = datetime.fromisoformat(text.strip().upper())
        if time.tzinfo is None:
            raise InputError(f"--now: {plain(text)} names no time zone. {example}")
        if time.year > LAST_YEAR:
            raise InputError(f"--now: {plain(text)} is after the year {LAST_YEAR}. {example}")
        return time.astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"--now: {plain(text)} is not a time. {example}") from None


def read_cluster(
    files: Sequence[str], kubeconfig: str | None, context: str | None
) -> tuple[Snapshot, ClusterName | None]:
    if not files:
        return _read_live(kubeconfig, context)
    if kubeconfig or context:
        raise InputError("--from reads a dump and no cluster. Leave out --context and --kubeconfig.")
    return snapshot_from_dumps(dump for file in files for dump in _dumps(file)), None


def _dumps(source: str) -> Iterator[Dump]:
    """The one dump in a file, or those in a folder."""
    if source == STDIN or not (_is_file(source) and Path(source).is_dir()):
        yield Dump(name_of(source), read_text(source, limit=MAX_DUMP_BYTES))
        return
    files = dump_files(Path(source))
    check_size(sum(file.stat().st_size for file, _ in files), plain(source), MAX_DUMP_BYTES)
    for file, is_required in files:
        yield Dump(str(file), read_text(file, limit=MAX_DUMP_BYTES), is_required)


def _read_live(kubeconfig: str | None, context: str | None) -> tuple[Snapshot, ClusterName | None]:
    from kubernetes.config import list_kube_config_contexts

    from ...kube.client import Client

    client = Client.from_file(kubeconfig, context)
    name = ClusterName.of_context(context or list_kube_config_contexts(kubeconfig)[1]["name"])

    with progress_line() as show:
        show(f"Connecting to {plain(client.server)}")
        return read_snapshot(client, ALL_KINDS.values(), lambda kind, count: show(f"Reading {kind}s: {count:,}")), name


def dump_files(folder: Path) -> list[tuple[Path, bool]]:
    """Each file to read, and whether it must hold Kubernetes objects.

    `kubectl cluster-info dump` writes NAMESPACE/KIND.json, and a support bundle KIND/NAMESPACE.json
    under cluster-resources. Both put nodes.json at the top. Of any other folder only the top is read.
    """
    root = next(
        (each for each in (folder / _BUNDLE_FOLDER, *folder.glob(f"*/{_BUNDLE_FOLDER}")) if each.is_dir()), folder
    )
    files = list(_documents(root, "*"))
    if any(kind_named_by(file.name) is Node for file in files):
        deeper = (*_documents(root, "*/*"), *_documents(root, "custom-resources/*/*"))
        files += [file for file in deeper if kind_named_by(str(file))]
    if not files:
        raise InputError(f"{plain(folder)} is a folder with no JSON or YAML file at its top. {DUMP_ADVICE}")
    return [(file, _is_expected(file.relative_to(root))) for file in files]


def _documents(root: Path, pattern: str) -> Iterator[Path]:
    for path in sorted(root.glob(pattern)):
        if path.name.endswith(_SUFFIXES) and not path.name.startswith(".") and path.is_file():
            yield path


def _is_expected(file: Path) -> bool:
    return kind_named_by(str(file)) is not None and not file.stem.endswith("-errors")

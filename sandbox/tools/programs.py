"""Gets the programs that the sandbox runs, once, into a cache of the user's that is keyed by version."""

import fcntl
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path

from .. import SandboxError

_CONDA_PACKAGES = (
    "kubernetes-server=1.34.3",
    "kubernetes-client=1.34.3",
    "etcd",
    "opentofu=1.11.5",
    "terraform-provider-google=7.33.0",
    "actionlint",
)
_TEST_PACKAGES = ("kubernetes-helm=4.2", "prometheus=2.34")
_GO_MODULES = Path(__file__).parent / "go"
_PULUMI_VERSION, _KUBERNETES_PROVIDER_VERSION = "v3.277.0", "4.25.0"
_PULUMI_SDK = "github.com/pulumi/pulumi/sdk/v3"
# Binary: its module's folder, its package, and the version to link in.
_BUILDS = {
    "pulumi": (
        "pulumi",
        "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
        f"-X {_PULUMI_SDK}/go/common/version.Version={_PULUMI_VERSION}",
    ),
    "pulumi-language-python": ("language-python", f"{_PULUMI_SDK}/python/cmd/pulumi-language-python", ""),
    "pulumi-resource-kubernetes": (
        "kubernetes",
        ".",
        "-X github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version=" + _KUBERNETES_PROVIDER_VERSION,
    ),
}
_BRIDGE = "github.com/pulumi/pulumi-terraform-bridge/v3/dynamic"
_CONDA_GO = "go-nocgo=1.26.3"  # New enough for the bridge, though not for Pulumi.
_SDK_SCRIPTS = ("python/cmd/pulumi-language-python-exec", "python/dist/pulumi-resource-pulumi-python")
_GET_CONDA = "micromamba, to get Kubernetes and OpenTofu: https://mamba.readthedocs.io (mamba or conda also do)"
_GET_PULUMI = "Pulumi, https://www.pulumi.com/docs/install, or else Go to build it: https://go.dev/dl"


def cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gke-zero"
    return Path(os.environ.get("GKE_ZERO_CACHE") or default).resolve()


def conda_prefix() -> Path:
    """Holds Kubernetes, etcd, OpenTofu with Google's provider, and actionlint."""
    return _cached(_conda_folder(), partial(_install_conda_packages, "Kubernetes and OpenTofu", _CONDA_PACKAGES))


def helm() -> Path:
    return _test_prefix() / "bin" / "helm"


def prometheus() -> Path:
    return _test_prefix() / "bin" / "prometheus"


def google_provider() -> Path:
    """Google's Terraform provider, under the name that the bridge needs it to have."""
    (installed,) = conda_prefix().glob("plugins/**/terraform-provider-google_*")

    def link(folder: Path) -> None:
        folder.mkdir()
        (folder / "terraform-provider-google").symlink_to(installed)

    return _cached(f"{_conda_folder()}-provider", link) / "terraform-provider-google"


def bridge() -> Path:
    """Pulumi's Terraform bridge, which runs any provider. pulumi-gcp is Google's provider inside it."""
    return _cached(f"bridge-{_fingerprint(['bridge'])}", _build_bridge) / "bridge"


def pulumi_folder() -> Path:
    """The folder of the user's own Pulumi, or of one built here."""
    if own := shutil.which("pulumi"):
        return Path(own).parent
    return _cached(_built_folder(), _build_pulumi)


def pulumi_plugins() -> Path:
    """Plugins for PULUMI_HOME. The built Pulumi has its own beside it, and Pulumi's release fetches them."""
    if (pulumi_folder() / "pulumi-resource-kubernetes").exists():
        return _cached("no-plugins", lambda home: (home / "plugins").mkdir(parents=True)) / "plugins"
    from importlib.metadata import version

    wanted = version("pulumi-kubernetes")

    def fetch(home: Path) -> None:
        command = ["pulumi", "plugin", "install", "resource", "kubernetes", wanted]
        _run("Fetching Pulumi's Kubernetes provider", command, PULUMI_HOME=str(home))

    return _cached(f"plugins-{wanted}", fetch) / "plugins"


def install() -> None:
    """Names every missing prerequisite before starting anything long."""
    missing = [
        how
        for how, at_hand in (
            (_GET_CONDA, _is_cached(_conda_folder()) or _conda()),
            (_GET_PULUMI, _is_cached(_built_folder()) or shutil.which("pulumi") or shutil.which("go")),
        )
        if not at_hand
    ]
    if missing:
        raise SandboxError("\n  ".join(["The sandbox needs:", *missing]))
    conda_prefix()
    pulumi_plugins()
    google_provider()
    bridge()


def _conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def _conda_folder(packages: Sequence[str] = _CONDA_PACKAGES) -> str:
    return f"conda-{sha256(' '.join(packages).encode()).hexdigest()[:8]}"


def _test_prefix() -> Path:
    """Holds what only tests run, so that `make try` does not wait for it."""
    install = partial(_install_conda_packages, "Helm and Prometheus", _TEST_PACKAGES)
    return _cached(_conda_folder(_TEST_PACKAGES), install)


def _built_folder() -> str:
    return f"pulumi-{_PULUMI_VERSION}-{_fingerprint(module for module, _, _ in _BUILDS.values())}"


def _fingerprint(modules: Iterable[str]) -> str:
    sources = sorted(path for module in modules for path in (_GO_MODULES / module).iterdir())
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]


def _is_cached(name: str) -> bool:
    return (cache() / name / ".complete").exists()


def _cached(name: str, make: Callable[[Path], None]) -> Path:
    folder = cache() / name
    if not _is_cached(name):
        cache().mkdir(parents=True, exist_ok=True)
        with (cache() / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_cached(name):
                shutil.rmtree(folder, ignore_errors=True)  # What an interrupted run left.
                make(folder)
                (folder / ".complete").touch()
    return folder


def _install_conda_packages(what: str, packages: Sequence[str], prefix: Path) -> None:
    if (conda := _conda()) is None:
        raise SandboxError(f"The sandbox needs {_GET_CONDA}")
    options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels", "--channel", "conda-forge"]
    _run(f"Installing {what}", [conda, "create", *options, *packages])


def _build_pulumi(folder: Path) -> None:
    if shutil.which("go") is None:
        raise SandboxError(f"The sandbox needs {_GET_PULUMI}")
    print(
        "Pulumi is not on PATH, so it is built from source, once: about 15 minutes on two cores.",
        file=sys.stderr,
    )
    folder.mkdir()
    for binary, (module, package, version) in _BUILDS.items():
        _build("go", module, package, folder / binary, version)
    locate = ["go", "-C", str(_GO_MODULES / "pulumi"), "list", "-m", "-f", "{{.Dir}}", _PULUMI_SDK]
    sdk = Path(subprocess.check_output(locate, text=True).strip())
    for script in _SDK_SCRIPTS:
        Path(shutil.copyfile(sdk / script, folder / Path(script).name)).chmod(0o755)


def _build_bridge(folder: Path) -> None:
    go = shutil.which("go") or _cached(_CONDA_GO, partial(_install_conda_packages, "Go", [_CONDA_GO])) / "bin" / "go"
    folder.mkdir()
    _build(str(go), "bridge", _BRIDGE, folder / "bridge")


def _build(go: str, module: str, package: str, binary: Path, link_flags: str = "") -> None:
    flags = ["-buildvcs=false", "-gcflags=all=-dwarf=false", "-ldflags", f"-s -w {link_flags}"]
    command = [go, "-C", str(_GO_MODULES / module), "build", *flags, "-o", str(binary), package]
    _run(f"Building {binary.name}", command, CGO_ENABLED="0")


def _run(doing: str, command: list[str], **environment: str) -> None:
    print(f"{doing} ...", file=sys.stderr, flush=True)
    started = time.monotonic()
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        while True:
            try:
                output, _ = process.communicate(timeout=60)
                break
            except subprocess.TimeoutExpired:
                print(f"  {(time.monotonic() - started) / 60:.0f} min so far", file=sys.stderr, flush=True)
    if process.returncode:
        raise SandboxError(f"{doing} failed:\n{output[-3000:]}")

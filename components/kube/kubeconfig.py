"""A kubeconfig for a GKE cluster, which holds no credential."""

from typing import Any

import yaml

AUTH_PLUGIN = "gke-gcloud-auth-plugin"
AUTH_PLUGIN_HINT = (
    f"Install it with `gcloud components install {AUTH_PLUGIN}`, or as the package google-cloud-cli-{AUTH_PLUGIN}."
)


def gke_kubeconfig(name: str, host: str, ca_certificate: str | None) -> str:
    """The kubeconfig's text. `ca_certificate` is None for the DNS endpoint, whose certificate is publicly signed."""
    cluster = {"server": f"https://{host}"}
    if ca_certificate:
        cluster["certificate-authority-data"] = ca_certificate
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": AUTH_PLUGIN,
        # The identity that the gcp provider uses, which need not be gcloud's active account.
        "args": ["--use_application_default_credentials"],
        "installHint": AUTH_PLUGIN_HINT,
    }
    config: dict[str, Any] = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "users": [{"name": name, "user": {"exec": plugin}}],
    }
    return yaml.safe_dump(config, sort_keys=False, width=200)

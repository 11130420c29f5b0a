"""The baseline: declares the resources that a deployed stack holds, with no validation, planning or discovery."""

import json
import re
from pathlib import Path
from typing import Any

import pulumi
import pulumi_gcp as gcp
import pulumi_kubernetes as k8s

from components.pin import Pin

made: dict[str, Any] = {}
for state in json.loads(Path("deployed.json").read_text()):
    token, name = state["type"], state["urn"].rpartition("::")[2]
    inputs = {key: value for key, value in state.get("inputs", {}).items() if not key.startswith("__")}
    options = pulumi.ResourceOptions(
        parent=made.get(state.get("parent")),
        depends_on=[made[urn] for urn in state.get("dependencies", ())],
        provider=made.get(state.get("provider", "").rpartition("::")[0]),
    )
    if "kubeconfig" in inputs:  # Unknown until the cluster exists.
        inputs["kubeconfig"] = made["cluster"].endpoint.apply(lambda _, text=inputs["kubeconfig"]: text)
    keywords = {re.sub("(?=[A-Z])", "_", key).lower(): value for key, value in inputs.items()}
    if token.startswith("gcp:"):
        module, kind = token.split(":")[1].partition("/")[0], token.rpartition(":")[2]
        if state["inputs"].get("__defaults"):
            del keywords["name"]
        made[state["urn"]] = getattr(getattr(gcp, module), kind)(name, **keywords, opts=options)
        made.setdefault(kind.lower(), made[state["urn"]])
    elif token == "pulumi:providers:kubernetes":
        del keywords["version"]
        keywords["upsert_existing_objects"] = True  # The state holds it as text.
        made[state["urn"]] = k8s.Provider(name, **keywords, opts=options)
    elif token.endswith(":PodDisruptionBudget"):
        made[state["urn"]] = k8s.policy.v1.PodDisruptionBudget(name, **keywords, opts=options)
    elif token.endswith(":Pin"):
        made[state["urn"]] = Pin(name, inputs, options)
    elif token.startswith("gke-zero:"):
        made[state["urn"]] = pulumi.ComponentResource(token, name, None, options)

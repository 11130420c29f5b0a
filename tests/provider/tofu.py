"""Google's own Terraform provider, which pulumi-gcp wraps, run offline under OpenTofu."""

import json
import re
import subprocess
from dataclasses import dataclass

PROVIDER = "registry.terraform.io/hashicorp/google"
UNKNOWN = "${terraform_data.unknown.output}"
RESOURCE_TYPES = {
    "gcp:container/cluster:Cluster": "google_container_cluster",
    "gcp:container/nodePool:NodePool": "google_container_node_pool",
    "gcp:compute/network:Network": "google_compute_network",
    "gcp:compute/subnetwork:Subnetwork": "google_compute_subnetwork",
    "gcp:compute/router:Router": "google_compute_router",
    "gcp:compute/routerNat:RouterNat": "google_compute_router_nat",
    "gcp:serviceaccount/account:Account": "google_service_account",
    "gcp:projects/iAMMember:IAMMember": "google_project_iam_member",
    "gcp:projects/service:Service": "google_project_service",
}


@dataclass
class Plan:
    errors: list[str]
    changes: dict[str, dict]
    """By resource name, the `change` of OpenTofu's JSON plan."""


class Tofu:
    def __init__(self, prefix, directory, dead_end):
        self._program = prefix / "bin" / "tofu"
        self._directory = directory
        (directory / "tofurc").touch()
        self._environment = {
            "HOME": str(directory),
            "TF_CLI_CONFIG_FILE": str(directory / "tofurc"),
            "GOGC": "400",  # It runs for seconds, so memory is cheaper than time.
            **dead_end.as_proxy,
            **dead_end.as_metadata,
        }
        self._write_config({})
        self._run("init", f"-plugin-dir={prefix / 'plugins'}")
        schemas = json.loads(self._run("providers", "schema", "-json"))
        self.schemas = schemas["provider_schemas"][PROVIDER]["resource_schemas"]

    def plan(self, config, state=None):
        """Both arguments map a name to (resource type, fields in the provider's own spelling)."""
        self._write_config(config)
        self._write_state(state or {})
        log = self._run("plan", "-refresh=false", "-lock=false", "-json", "-out=plan", check=False)
        events = [json.loads(line) for line in log.splitlines()]
        errors = [
            " ".join(event["diagnostic"].get(part, "") for part in ("address", "summary", "detail"))
            for event in events
            if event["@level"] == "error"
        ]
        if errors:
            return Plan(errors, {})
        changes = json.loads(self._run("show", "-json", "plan"))["resource_changes"]
        return Plan([], {each["name"]: each["change"] for each in changes if each["name"] in config})

    def translate(self, resource_type, inputs):
        """Pulumi's inputs as the provider spells them. A name that it lacks is left for it to refuse."""
        return _translate(self.schemas[resource_type]["block"], inputs)

    def _write_config(self, config):
        resources = {"terraform_data": {"unknown": {"input": "${jsondecode(timestamp())}"}}}
        for name, (resource_type, fields) in config.items():
            resources.setdefault(resource_type, {})[name] = fields
        document = {
            "terraform": {"required_providers": {"google": {"source": PROVIDER}}},
            "provider": {"google": {"project": "my-project", "access_token": "placeholder"}},
            "resource": resources,
        }
        (self._directory / "main.tf.json").write_text(json.dumps(document))

    def _write_state(self, state):
        resources = [
            {
                "mode": "managed",
                "type": resource_type,
                "name": name,
                "provider": f'provider["{PROVIDER}"]',
                "instances": [
                    {
                        "schema_version": self.schemas[resource_type]["version"],
                        "attributes": {**fields, "id": name},
                    }
                ],
            }
            for name, (resource_type, fields) in state.items()
        ]
        document = {"version": 4, "serial": 1, "lineage": "tests", "resources": resources}
        (self._directory / "terraform.tfstate").write_text(json.dumps(document))

    def _run(self, *arguments, check=True):
        done = subprocess.run(
            [self._program, *arguments],
            cwd=self._directory,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0 or (not check and done.stdout), done.stderr
        return done.stdout


def provider_name(block, pulumi_name):
    """The provider's name for a field. Pulumi makes the names of lists plural."""
    names = {name.replace("_", ""): name for name in (*block.get("attributes", ()), *block.get("block_types", ()))}
    letters = pulumi_name.lower()
    spellings = (letters, letters.removesuffix("s"), letters.removesuffix("es"), re.sub("ies$", "y", letters))
    return next((names[spelling] for spelling in spellings if spelling in names), pulumi_name)


def _translate(block, inputs):
    fields = {}
    for pulumi_name, value in inputs.items():
        name = provider_name(block, pulumi_name)
        if nested := block.get("block_types", {}).get(name):
            entries = value if isinstance(value, list) else [value]
            fields[name] = [_translate(nested["block"], entry) for entry in entries]
        else:
            fields[name] = value
    return fields

"""OpenTofu with Google's provider, on the sandbox's stand-ins, and the manual's blocks for it."""

import json
import re

from sandbox import CHECKOUT
from sandbox.stacks import Stack
from sandbox.tools.programs import conda_prefix
from tests.provider.tofu import PROVIDER

_MANUAL = (CHECKOUT / "docs/existing-clusters.md").read_text()
FORGET_RESOURCES, FORGET_ONE_OF_A_MODULE, FORGET_THE_MODULE, IMPORT = re.findall(r"```hcl\n(.*?)```", _MANUAL, re.S)
REQUIRED = f'terraform {{\n  required_providers {{\n    google = {{ source = "{PROVIDER}" }}\n  }}\n}}\n'


class Terraform:
    def __init__(self, sandbox, folder):
        (folder / "tofurc").touch()
        own = {"HOME": str(folder), "TF_CLI_CONFIG_FILE": str(folder / "tofurc"), **sandbox.dead_end.as_proxy}
        self.folder, self._runner = folder, Stack(folder, "", sandbox.environment | own)

    def plan(self, code):
        """The actions that it plans, by address, but for those that change nothing."""
        (self.folder / "main.tf").write_text(f'{REQUIRED}provider "google" {{\n  project = "my-project"\n}}\n{code}')
        self.run("init", f"-plugin-dir={conda_prefix() / 'plugins'}")
        self.run("plan", "-out=plan")
        planned = json.loads(self.run("show", "-json", "plan")).get("resource_changes", ())
        assert not (
            forced := [each["change"]["replace_paths"] for each in planned if "replace_paths" in each["change"]]
        ), forced
        return {
            each["address"]: each["change"]["actions"] for each in planned if each["change"]["actions"] != ["no-op"]
        }

    def apply(self, code):
        planned = self.plan(code)
        self.run("apply", "plan")
        return planned

    def run(self, verb, *arguments):
        return self._runner.run("tofu", verb, "-no-color", *arguments).stdout

"""Writes what is generated from the settings' models: the JSON Schema, docs/settings.md and the TypedDicts."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo

from components.commands.init.files import TEMPLATES
from components.gke.provider_fields import Kind, provider_fields
from components.nodepool.ownership import FIXED, OWNERS, SHARED, owner
from components.settings import models

ROOT = Path(__file__).parent.parent

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}
_SECTIONS: dict[str, type[models.Settings]] = {
    "Top level": models.ClusterSettings,
    "`pools.<name>`": models.PoolSettings,
    "`pools.<name>.gpu`": models.GpuSettings,
    "`pools.<name>.tpu`": models.TpuSettings,
    "`pools.<name>.warm`": models.WarmSettings,
    "`classes.<name>`": models.ClassSettings,
    "`alerts`": models.AlertSettings,
    "`systemPool`": models.SystemPoolSettings,
    "`systemPool.reserve`": models.ReserveSettings,
    "`systemWorkloads`": models.SystemWorkloadsSettings,
    "`network`": models.NetworkSettings,
    "`maintenance`": models.MaintenanceSettings,
    "`maintenance.exclusions.<name>`": models.ExclusionSettings,
    "`limits`": models.LimitsSettings,
    "`existing`": models.ExistingSettings,
}
_INTRODUCTION = """\
# Settings

<!-- `make generate` writes this page from components/settings/models.py. -->

Settings go under `config:` in a stack file, with or without the project's name as a prefix. In Python the same
settings are in snake_case. Only `location` is required. A misspelt setting is an error, and
[keys of your own](deploying.md#environments) may stand beside them.
[Changes](changes.md) says which setting replaces what, and [Deploying](deploying.md#environments) how stacks share
settings with `extends` and `poolDefaults`.

For completion in an editor, start the file with `# yaml-language-server: $schema=stack.schema.json`.
"""
_OVERRIDES = """\
## `overrides`

`overrides` reaches every other field of pulumi-gcp's `container.Cluster` or, in a pool, `container.NodePool`.
Names and types are checked against those of pulumi-gcp 10.2, and values against those that its provider lists. Blocks
and maps are merged into what gke-zero sends, and lists replace it.

```yaml
config:
  gke-zero:location: us-central1-a
  gke-zero:overrides:
    verticalPodAutoscaling: {enabled: true}
  gke-zero:pools:
    batch:
      machineType: n2-standard-8
      maxNodes: 20
      overrides:
        upgradeSettings: {maxSurge: 3}
        nodeConfig: {kubeletConfig: {cpuManagerPolicy: static}}
```

A field that a setting owns is refused:
"""
_DICTS_HEADER = '''\
"""Each model as a TypedDict, for passing a plain dict. `make generate` writes this file from models.py."""

from typing import Annotated, Any, Literal, Required, TypedDict

from pydantic import Field

from . import models as m
from . import values as v
'''
_SHARED = (
    "Either a setting or `overrides` may set these, but not both. They are checked and priced the same either way:\n"
)


def schema() -> dict[str, Any]:
    # Behind a validator, pydantic leaves its own names for bounds in the schema.
    generated = json.loads(
        json.dumps(models.ClusterSettings.model_json_schema()),
        object_hook=lambda part: {_BOUNDS.get(key, key): value for key, value in part.items() if key != "title"},
    )
    definitions, settings = generated["$defs"], generated["properties"]
    definitions |= {f"{kind}Overrides": _shape_schema(kind, provider_fields(kind), "") for kind in OWNERS}
    settings["overrides"]["$ref"] = "#/$defs/clusterOverrides"
    definitions["NetworkSettings"]["properties"]["overrides"]["$ref"] = "#/$defs/networkOverrides"
    for pool in ("PoolSettings", "SystemPoolSettings"):
        definitions[pool]["properties"]["overrides"]["$ref"] = "#/$defs/poolOverrides"
    definitions["PoolSettings"] |= {
        "required": ["machineType"],
        "anyOf": [{"required": [size]} for size in ("maxNodes", "fixedNodes", "tpu")],
    }
    # `pulumi config set` writes a top-level value as text.
    for name in ("autoProvisioning", "hardened"):
        del settings[name]["type"]
        settings[name]["enum"] = [True, False, "true", "false"]
    for name in ("deletionProtection", "costAllocation"):
        settings[name]["anyOf"].append({"enum": ["true", "false"]})
    settings["maxMonthlyCost"]["anyOf"].append({"type": "string", "pattern": r"^[0-9]+(\.[0-9]+)?$"})
    settings["pools"]["additionalProperties"] = False
    _allow_sharing(definitions, settings)
    definitions |= {f"setting-{name}": setting for name, setting in settings.items()}
    keys = {f"{prefix}{name}": {"$ref": f"#/$defs/setting-{name}"} for prefix in ("gke-zero:", "") for name in settings}
    starts = "|".join(dict.fromkeys(name[:5] for name in settings))
    config = {
        "type": "object",
        "properties": keys,
        # Any other key is the user's own, unless it starts like a setting.
        "patternProperties": {f"^(gke-zero:)?(?!({'|'.join(settings)})$)({starts})": False},
        "if": {"anyOf": [{"required": [key]} for key in keys if key.endswith(("extends", "poolDefaults"))]},
        "else": {"patternProperties": {"^(gke-zero:)?pools$": {"additionalProperties": {"$ref": "#/$defs/WholePool"}}}},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "gke-zero stack file",
        "type": "object",
        "properties": {"config": config},
        "$defs": definitions,
    }


def _allow_sharing(definitions: dict[str, Any], settings: dict[str, Any]) -> None:
    """A file that shares settings may leave out what another gives, and remove that with null."""
    whole = definitions["PoolSettings"]
    definitions["WholePool"] = {key: whole.pop(key) for key in ("required", "anyOf")}
    nullable = (whole["properties"], settings["pools"]["patternProperties"], settings)
    paths = {"type": ["string", "array"], "items": {"type": "string"}}
    settings["extends"] = {**paths, "description": "A file of settings to put under these, or a list of such files."}
    settings["poolDefaults"] = {"$ref": "#/$defs/PoolSettings", "description": "Default settings for workload pools."}
    for block in nullable:
        # At the top level, only a quoted null outlasts `pulumi config set`.
        null = {"enum": [None, "null"]} if block is settings else {"type": "null"}
        for name, field in block.items():
            described = {"description": field["description"]} if "description" in field else {}
            block[name] = {**described, "anyOf": [field, null]}


def _shape_schema(kind: Kind, shape: Any, path: str) -> dict[str, Any]:
    if isinstance(shape, list):
        return {"type": "array", "items": _shape_schema(kind, shape[0], path)}
    if isinstance(shape, str):
        return {"type": "object" if shape == "map" else shape}
    paths = {name: f"{path}.{name}".lstrip(".") for name in shape}
    free = {name: at for name, at in paths.items() if not owner(kind, at) and at not in FIXED[kind]}
    fields = {name: _shape_schema(kind, shape[name], at) for name, at in free.items()}
    return {"type": "object", "properties": fields, "additionalProperties": False}


def settings_page() -> str:
    parts = [_INTRODUCTION]
    for title, model in _SECTIONS.items():
        fields = dict(model.model_fields)
        note = ""
        if model is models.SystemPoolSettings:
            shared = [name for name in fields if name in models.NodeSettings.model_fields]
            fields = {name: field for name, field in fields.items() if name not in shared}
            note = f"\nIt also takes a pool's {', '.join(f'`{to_camel(name)}`' for name in shared)}.\n"
        rows = "".join(
            f"| `{to_camel(name)}` | {_default(field)} | {_meaning(field)} |\n" for name, field in fields.items()
        )
        parts.append(f"## {title}\n\n| Setting | Default | |\n|---|---|---|\n{rows}{note}")
    owned = "".join(
        f"| {kind} | `{setting}` | {', '.join(f'`{path}`' for path, by in owners.items() if by == setting)} |\n"
        for kind, owners in OWNERS.items()
        for setting in sorted(set(owners.values()))
    )
    fixed = "".join(f"- A {kind}'s `{path}`: {why}.\n" for kind in FIXED for path, why in FIXED[kind].items())
    parts.append(f"{_OVERRIDES}\n| Of a | Setting | Owns |\n|---|---|---|\n{owned}\nSo are these:\n\n{fixed}")
    either = "".join(f"| {kind} | `{by}` | `{path}` |\n" for kind in SHARED for path, by in SHARED[kind].items())
    parts.append(f"{_SHARED}\n| Of a | Setting | Or |\n|---|---|---|\n{either}")
    return "\n".join(parts)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, [], {}):
        return ""
    return f"`{json.dumps(field.default).replace(chr(34), '')}`"


def _meaning(field: FieldInfo) -> str:
    literals = [each for each in (field.annotation, *get_args(field.annotation)) if get_origin(each) is Literal]
    choices = f" One of {', '.join(f'`{choice}`' for choice in get_args(literals[0]))}." if literals else ""
    return f"{field.description}{choices if get_origin(field.annotation) is not list else ''}"


def typed_dicts() -> str:
    """The text of settings/dicts.py, from the models' source, since at run time an Input[str] is a plain str."""
    classes = [each for each in ast.parse(Path(models.__file__).read_text()).body if isinstance(each, ast.ClassDef)]
    parts = [_DICTS_HEADER]

    def typed_dict(model: str) -> str:
        return f"{model}Dict" if model in models.__all__ else f"_{model.lstrip('_')}Dict"

    for each in (each for each in classes if each.name != "Settings"):
        bases = [typed_dict(base) for base in map(ast.unparse, each.bases) if base != "Settings"] or ["TypedDict"]
        lines = [f"class {typed_dict(each.name)}({', '.join(bases)}, total=False):"]
        fields = getattr(models, each.name).model_fields
        for line in each.body:
            if isinstance(line, ast.AnnAssign) and (key := ast.unparse(line.target)) in fields:
                written = ast.unparse(line.annotation).replace("[Day]", "[m.Day]")
                written = re.sub(rf"\b({'|'.join(models.__all__)})\b", r"m.\1 | \1Dict", written)
                is_required = fields[key].is_required() and key != "max_nodes"
                lines.append(f"    {key}: {f'Required[{written}]' if is_required else written}")
        parts.append("\n".join(lines if lines[1:] else [*lines, "    pass"]) + "\n")
    source = "\n\n".join(parts)
    return subprocess.check_output([sys.executable, "-m", "ruff", "format", "-"], input=source, text=True, cwd=ROOT)


def generated_files() -> dict[Path, str]:
    program = (TEMPLATES / "program.py.in").read_text().replace("from gke_zero import", "from components import")
    return {
        **{
            folder / "stack.schema.json": json.dumps(schema(), separators=(",", ":")) + "\n"
            for folder in (ROOT, TEMPLATES)
        },
        ROOT / "__main__.py": program,
        ROOT / "docs" / "settings.md": settings_page(),
        ROOT / "components" / "settings" / "dicts.py": typed_dicts(),
    }


if __name__ == "__main__":
    for file, content in generated_files().items():
        file.write_text(content)

"""The pods of an Argo workflow: each shape of pod, and how many of it may run at once."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ....common.errors import InputError
from ....common.yaml_reader import yaml_documents
from .pod_sets import Fields, Json, Pods, PodSet, Source, Unjudged, merged, whole_number

_MOST_STEPS, _MOST_DEPTH = 10_000, 50
_RUN_IN_A_POD = ("container", "script", "containerSet", "resource", "data", "http", "plugin")
_PARAMETER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")

Widths = Counter[str]
"""For each shape of pod, how many run at once."""


def workflow(spec: Fields, source: Source) -> Pods:
    if spec.scheduling() or spec.text("podSpecPatch"):  # These change the pods of the template that it runs.
        spec = Fields(
            merged(_referred(spec.at("workflowTemplateRef"), source)[1].mapping("spec"), spec.data), spec.path
        )
    walk = _Walk(spec, source)
    widths: Widths = Counter()
    # The other templates are exit handlers and hooks, or are there for other workflows to call.
    for name in (spec.text("entrypoint"), *walk.templates):
        if name in walk.templates and name not in walk.visited:
            widths |= walk.widths(walk.templates[name], _parameters(spec.at("arguments")), (name,))
    walk.require(spec.at("workflowTemplateRef"))
    for shape, width in widths.items():
        names = [*walk.names[shape]]
        role = ", ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} alike"
        limit = spec.maximum("parallelism")
        most = limit if shape in walk.unbounded else min(width, limit or width)
        yield PodSet(json.loads(shape), min(width, most or width), most, role, ends=True)
    yield from map(Unjudged, walk.unjudged)


class _Walk:
    def __init__(self, spec: Fields, source: Source) -> None:
        self._spec, self._source, self._steps = spec, source, 0
        defaults = spec.mapping("templateDefaults")
        self.templates = {each.text("name"): _with_defaults(each, defaults) for each in spec.each("templates")}
        self._globals = {f"workflow.parameters.{k}": v for k, v in _parameters(spec.at("arguments")).items()}
        self.visited: set[str] = set()
        self.names: dict[str, dict[str, None]] = defaultdict(dict)
        self.unbounded: set[str] = set()
        self.unjudged: dict[str, None] = {}

    def widths(self, template: Fields, arguments: Mapping[str, str], callers: Sequence[str]) -> Widths:
        self._steps += 1
        if self._steps > _MOST_STEPS or len(callers) > _MOST_DEPTH:
            raise InputError(f"it has over {_MOST_STEPS:,} steps, or nests them over {_MOST_DEPTH} deep, the limits")
        name = callers[-1]
        self.visited.add(name)
        inputs = _parameters(template.at("inputs")) | dict(arguments)
        values = self._globals | {f"inputs.parameters.{key}": value for key, value in inputs.items()}
        if template.text("resource.action") in ("create", "apply", "replace"):
            self.unjudged[f"its template {name} creates an object, which may make pods"] = None
        if any(key in template.data for key in _RUN_IN_A_POD):
            return self._pod(template, name, values)
        widths: Widths = Counter()
        for stage in _stages(template):
            widths |= sum((self._step(step, values, callers) for step in stage), Counter())
        if limit := template.count("parallelism", 0):
            widths = Counter(
                {shape: limit if shape in self.unbounded else min(n, limit) for shape, n in widths.items()}
            )
            self.unbounded -= widths.keys()
        return widths

    def require(self, reference: Fields) -> None:
        """A template of another object is judged there, if that is in the input."""
        title, found = _referred(reference, self._source)
        if reference and not found:
            self.unjudged[f"it uses the {title}, which is not in the input"] = None

    def _step(self, step: Fields, values: Mapping[str, str], callers: Sequence[str]) -> Widths:
        self.require(step.at("templateRef"))
        name = step.text("template") or step.text("name")
        template = step.at("inline") or (self.templates.get(name) if "template" in step.data else None)
        if not template or (name in callers and "inline" not in step.data):  # A recursion runs in turn.
            return Counter()
        arguments = {key: _filled(value, values) for key, value in _parameters(step.at("arguments")).items()}
        widths, copies = self.widths(template, arguments, (*callers, name)), _copies(step, values)
        if copies is None:
            self.unbounded |= widths.keys()
        return Counter({shape: width * (copies or 1) for shape, width in widths.items()})

    def _pod(self, template: Fields, name: str, values: Mapping[str, str]) -> Widths:
        main = template.each("containerSet.containers") or [template.at("container") or template.at("script")]
        pod = self._spec.scheduling() | template.scheduling()
        pod["priorityClassName"] = template.text("priorityClassName", self._spec.text("podPriorityClassName"))
        pod["containers"] = [_sized(each) for each in (*main, *template.each("sidecars"))]
        pod["initContainers"] = [_sized(each) for each in template.each("initContainers")]
        patches = [_filled(each.text("podSpecPatch"), values) for each in (self._spec, template)]
        shape = _filled(json.dumps(pod, default=str), {key: json.dumps(text)[1:-1] for key, text in values.items()})
        if "{{" in shape or any("{{" in patch for patch in patches):
            self.unjudged[f"the size or place of its template {name} depends on a value known only as it runs"] = None
            return Counter()
        shape = json.dumps({"spec": merged(json.loads(shape), *_parsed(patches))}, default=str)
        self.names[shape][name] = None
        return Counter([shape])


def _referred(reference: Fields, source: Source) -> tuple[str, Fields]:
    """What a reference names, and that object, which is empty if the input lacks it."""
    kind = "ClusterWorkflowTemplate" if reference.data.get("clusterScope") else "WorkflowTemplate"
    return f"{kind} {reference.text('name')}", source.find(kind, reference.text("name")) or Fields({})


def _with_defaults(template: Fields, defaults: Json) -> Fields:
    """A default for one type of template, such as `script`, is only for templates of that type."""
    fitting = {
        key: each for key, each in defaults.items() if key in template.data or key not in ("container", "script")
    }
    return Fields(merged(fitting, template.data), template.path)


def _stages(template: Fields) -> list[list[Fields]]:
    """Its steps or tasks, in groups that start together."""
    steps = template.get("steps", list[list[Json]], [])
    stages = [[Fields(step, f"{template.path}.steps") for step in stage] for stage in steps]
    waiting = {task.text("name"): task for task in template.each("dag.tasks")}
    if len(waiting) > _MOST_STEPS // 10:
        return [[*waiting.values()]]
    needs = {
        name: {*task.get("dependencies", list[str], []), *re.findall(r"[\w-]+", task.text("depends"))}
        for name, task in waiting.items()
    }
    while waiting:
        ready = [name for name in waiting if waiting.keys().isdisjoint(needs[name])] or [*waiting]
        stages.append([waiting.pop(name) for name in ready])
    return stages


def _copies(step: Fields, values: Mapping[str, str]) -> int | None:
    """How many times a step runs at once. None if only the run will tell."""
    if sequence := {key: _filled(str(each), values) for key, each in step.mapping("withSequence").items()}:
        bounds = [sequence.get(key, "0") for key in ("count", "start", "end")]
        if not all(map(str.isdecimal, bounds)):
            return None
        count, start, end = (whole_number(each, "withSequence") for each in bounds)
        return count or abs(end - start) + 1
    return None if "withParam" in step.data else len(step.get("withItems", list[Any], [None]))


def _parameters(holder: Fields) -> dict[str, str]:
    given = (
        (each.text("name"), each.data.get("value", each.data.get("default"))) for each in holder.each("parameters")
    )
    return {name: str(value) for name, value in given if value is not None}


def _filled(text: str, values: Mapping[str, str]) -> str:
    # A long value is no size or label, and filling those in could grow without bound.
    return _PARAMETER.sub(
        lambda match: value if len(value := values.get(match[1], match[0])) < 4096 else match[0], text
    )


def _sized(container: Fields) -> Json:
    return {"name": container.text("name") or "main", "resources": container.mapping("resources")}


def _parsed(patches: Sequence[str]) -> Iterator[Json]:
    try:
        yield from (
            Fields({"podSpecPatch": each}).mapping("podSpecPatch") for t in patches for each in yaml_documents(t)
        )
    except InputError as error:
        raise InputError(f"its podSpecPatch {error}") from None

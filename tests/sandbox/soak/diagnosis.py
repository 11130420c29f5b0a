"""What a failure prints, so that it can be understood with no second run."""

import textwrap

from tests.sandbox.promise import GKES

_OF_THE_SANDBOX = ("warning: using pulumi-resource-", "warning: resource plugin ")


def diagnosis(world):
    sections = {"The stack's file": world.stack.file.read_text()}
    if world.deployed and world.deployed != world.draft:
        sections["The settings that were deployed"] = str(world.deployed)
    for number, result in enumerate(world.results, 1):
        sections[f"Command {number} of this step, which exited with {result.status}"] = _essentials(result)
    sections["Google's last operations"] = "\n".join(
        f"{operation} {path.partition('/clusters/')[2] or path}" for operation, path in world.google.log[-12:]
    )
    for cluster in world.clusters:
        sections[f"The pools of {cluster.description['name']}"] = "\n".join(_pools(cluster))
        sections[f"The Pending pods of {cluster.description['name']}"] = "\n".join(_pending(cluster))
    sections["Failures of the stand-ins"] = "\n".join(world.google.failures[:1])
    return "\n".join(f"{title}:\n{textwrap.indent(text, '    ')}" for title, text in sections.items() if text)


def _essentials(result):
    """Each phase's heading, finished or failed steps, and diagnostics."""
    kept, in_diagnostics = [], False
    for line in result.stdout.splitlines():
        in_diagnostics = line == "Diagnostics:" or (in_diagnostics and line[:1] in ("", " "))
        is_heading = line.startswith(("Previewing", "Updating", "Destroying"))
        is_ended = any(f" {word} " in line for word in ("created", "updated", "deleted", "replaced", "imported"))
        if any(noise in line for noise in _OF_THE_SANDBOX):
            continue
        if line.strip() and (in_diagnostics or is_heading or (is_ended and "gke-zero:Pin" not in line)):
            kept.append(line[:700])
    return "\n".join([*kept, result.stderr[-2000:]]).strip()


def _pools(cluster):
    snapshot = cluster.snapshot()
    pool_of = {node.name: node.metadata.labels[GKES] for node in snapshot.nodes}
    for name, pool in list(cluster.pools.items()):
        taints = [f"{each['key']}={each.get('value', '')}:{each['effect']}" for each in pool.config.get("taints", ())]
        limits = {key: value for key, value in (pool.description.get("autoscaling") or {}).items() if "Count" in key}
        on_it = [pod.name for pod in snapshot.pods if pool_of.get(pod.spec.node_name) == name and not pod.is_daemon]
        yield f"{name}: {len(pool.nodes)} {pool.config['machineType']} in {pool.zones}, {limits}"
        yield f"    labels {pool.config.get('labels', {})}, taints {taints}"
        yield f"    runs {', '.join(on_it) or 'nothing'}"


def _pending(cluster):
    for pod in cluster.snapshot().pods:
        if not pod.spec.node_name and not pod.is_daemon:
            condition = pod.condition("PodScheduled")
            yield f"{pod.key} selects {pod.spec.node_selector}, tolerates {[each.key for each in pod.spec.tolerations]}"
            yield f"    {condition and condition.message}"

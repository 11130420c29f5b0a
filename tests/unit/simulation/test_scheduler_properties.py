"""The indexed simulation against the same rules written the slow and obvious way, on seeded clusters."""

import random
from collections import Counter

import pytest

from components.simulation.scheduler import Scheduler
from tests.unit.cluster_builders import HOST, POOL, ZONE, apart, named, near, node, pod, snapshot, spread


def random_cluster(rng):
    names = [f"n{number}" for number in range(rng.randint(2, 6))]
    nodes = [node(name, rng.choice("xy"), zone=rng.choice("abc"), taints=rng.choice([[], [], ["t"]])) for name in names]

    def app():
        return {"app": rng.choice("uv")}

    def random_pod(number):
        key = rng.choice([HOST, ZONE])
        rules = [
            {"affinity": apart(app(), key)},
            {"affinity": near(app(), key)},
            {"topologySpreadConstraints": spread(app(), key, maxSkew=rng.randint(1, 2))},
            {"nodeSelector": {POOL: rng.choice("xy")}},
            {"tolerations": [{"operator": "Exists"}]},
        ]
        spec = {name: value for rule in rules if rng.random() < 0.2 for name, value in rule.items()}
        return pod(f"p{number}", rng.choice([*names, None]), cpu=f"{rng.randint(1, 9)}00m", labels=app(), **spec)

    return snapshot(*nodes, *map(random_pod, range(rng.randint(3, 14))))


def fits(subject, target, nodes, bound):
    """`bound` holds (pod, node) pairs."""
    spec, labels = subject.spec, subject.metadata.labels

    def is_selected(each):
        return spec.node_selector.items() <= each.metadata.labels.items()

    def shares(key, one, other):
        return one.metadata.labels[key] == other.metadata.labels[key]

    def matching(rule):
        return [at for other, at in bound if rule.label_selector.matches(other.metadata.labels)]

    used = sum(other.requests()["cpu"] for other, at in bound if at is target)
    checks = [
        used + subject.requests()["cpu"] <= 2000,
        is_selected(target),
        spec.tolerations or not target.spec.taints,
    ]
    for term in spec.affinity.pod_anti_affinity.required:
        checks += [not shares(term.topology_key, at, target) for at in matching(term)]
    for other, at in bound:
        for term in other.spec.affinity.pod_anti_affinity.required:
            checks.append(not (term.label_selector.matches(labels) and shares(term.topology_key, at, target)))
    for term in spec.affinity.pod_affinity.required:
        is_first = not matching(term) and term.label_selector.matches(labels)
        checks.append(is_first or any(shares(term.topology_key, at, target) for at in matching(term)))
    for rule in spec.topology_spread_constraints:
        counts = Counter(at.metadata.labels[rule.topology_key] for at in matching(rule) if is_selected(at))
        domains = [each.metadata.labels[rule.topology_key] for each in nodes if is_selected(each)]
        here = counts[target.metadata.labels[rule.topology_key]] + rule.label_selector.matches(labels)
        checks.append(here - min((counts[domain] for domain in domains), default=0) <= rule.max_skew)
    return all(checks)


def bound_in(found, nodes):
    return [(each, at) for each in found.pods for at in nodes if each.spec.node_name == at.name]


@pytest.mark.parametrize("seed", range(4))
def test_every_packing_is_legal_and_leaves_out_only_what_cannot_fit(seed):
    rng = random.Random(seed)
    for _ in range(40):
        found = random_cluster(rng)
        scheduler = Scheduler(found.nodes, found.pods)
        # One scheduler for every trial, so that anything left behind by one shows in the next.
        for gone in found.nodes:
            draining = rng.random() < 0.5
            others = [each for each in found.nodes if each is not gone]
            domains = found.nodes if draining else others
            movers = scheduler.pods_on(gone.name)
            packing = scheduler.place(movers, without=[gone.name], draining=draining, roomiest=seed % 2)
            assert len(packing.moves) + len(packing.unplaced) == len(movers)
            bound = bound_in(found, others)
            for moved, to in packing.moves:
                assert fits(moved, named(others, to), domains, bound)
                bound.append((moved, named(others, to)))
            for unplaced in packing.unplaced:
                assert unplaced.misfits
                assert not any(fits(unplaced.pod, each, domains, bound) for each in others)


def test_building_step_by_step_gives_the_same_answers():
    rng = random.Random(7)
    for _ in range(80):
        found = random_cluster(rng)
        scheduler = Scheduler([])
        waiting = [each for each in found.pods if not each.spec.node_name]
        for count, added in enumerate(found.nodes, 1):
            scheduler.add_node(added)
            for each, _ in bound_in(found, [added]):
                scheduler.add_pod(each, added.name)
            nodes = found.nodes[:count]
            for each in waiting:
                for target in nodes:
                    expected = fits(each, target, nodes, bound_in(found, nodes))
                    assert (not scheduler.why_not(each, target.name)) == expected

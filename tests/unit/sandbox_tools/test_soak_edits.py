"""The soak test can edit every setting."""

from dataclasses import replace
from random import Random

import pytest

from tests.sandbox.soak.draft import setting_paths
from tests.sandbox.soak.edits import EDITS, draw_edit, places
from tests.sandbox.soak.starts import draw_start, plain_start

ADOPTABLE = {
    name: {"adopt": name, "machineType": "n2-standard-4", "minNodes": 1, "maxNodes": 4}
    for name in ("main-pool", "db-pool")
}
IN_A_CLASS = {"pools.batch": {"machineType": "n2-standard-4", "maxNodes": 2}, "classes.cheap": {"pools": ["batch"]}}
FREEZE = {"scope": "noMinorUpgrades", "start": "2026-12-20", "end": "2027-01-05"}
EXISTING = replace(plain_start("prod"), adoptable=ADOPTABLE, with_nodes={"zero-apps-1": "apps", "db-pool": None})
DRAFTS = [
    EXISTING.changed(IN_A_CLASS),
    EXISTING.changed({"systemPool": ADOPTABLE["main-pool"], "pools.data": ADOPTABLE["db-pool"]}),
    plain_start(None).changed(IN_A_CLASS),
    plain_start(None).changed({"maintenance": {"start": "02:00", "exclusions": {"freeze": FREEZE}}}),
    plain_start(None).changed({"pools.apps.machineType": "n1-standard-8", "pools.apps.gpu.type": "nvidia-tesla-t4"}),
]


def test_every_setting_has_an_edit():
    paths = dict(setting_paths())
    assert {"pools.*.gpu.type", "classes.*.pools", "maintenance.exclusions.*.end", "pools"} <= paths.keys()
    missing = [path for path, is_block in paths.items() if not is_block and path not in EDITS]
    assert not missing, "Give each of these an edit in tests/sandbox/soak/edits.py."
    assert EDITS.keys() <= paths.keys()


@pytest.mark.parametrize("path", EDITS)
def test_each_edit_changes_its_setting_to_a_value_that_check_accepts(path):
    assert any(
        draft.changed(changes).at(place) != draft.at(place) and draft.changed(changes).plan()
        for draft in DRAFTS
        for place in places(draft, path)
        for changes in EDITS[path].options(draft, place)
    )


@pytest.mark.parametrize("cluster", ["prod", None])
def test_a_seed_gives_the_same_edits_and_check_accepts_each(cluster):
    def walk():
        rng, adoptable = Random(1), ADOPTABLE if cluster else {}
        draft = replace(draw_start(rng, cluster, adoptable), adoptable=adoptable)
        for _ in range(40):
            before, draft = draft, draft.changed(draw_edit(rng, draft))
            assert draft != before
            assert draft.plan()
        return draft

    assert walk() == walk()

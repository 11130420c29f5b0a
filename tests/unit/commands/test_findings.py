import msgspec

from components.commands.findings import MISFIT_FIXES, Finding
from components.simulation.misfits import Rule


def test_json_has_the_fields_that_are_set_and_null_for_those_not_known():
    of_a_manifest = {"kind": "sidecar", "message": "m", "fix": "f"}
    of_a_pool = {**of_a_manifest, "kind": "backoff", "pool": None, "group": "g"}
    for fields in (of_a_manifest, of_a_pool):
        assert msgspec.json.decode(msgspec.json.encode(Finding(**fields))) == fields


def test_every_misfit_has_a_fix():
    assert MISFIT_FIXES.keys() == set(Rule)

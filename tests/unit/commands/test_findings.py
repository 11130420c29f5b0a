import msgspec

from components.commands.findings import Finding


def test_json_has_the_fields_that_are_set_and_null_for_those_not_known():
    of_a_manifest = {"kind": "sidecar", "message": "m", "fix": "f"}
    of_a_pool = {**of_a_manifest, "kind": "backoff", "pool": None, "group": "g"}
    for fields in (of_a_manifest, of_a_pool):
        assert msgspec.json.decode(msgspec.json.encode(Finding(**fields))) == fields

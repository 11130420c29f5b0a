"""The values that `overrides` are held to are the provider's own."""

from components.gke.tables import table
from tests.provider.choices import choices


def test_the_table_of_allowed_values_is_the_providers(tofu):
    found = choices(tofu)
    assert "ENCRYPTED" in found["cluster"]["databaseEncryption.state"]
    assert found == table("provider-choices")

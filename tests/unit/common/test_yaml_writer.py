"""The YAML that we print."""

import random

import pytest
import yaml

from components.common.yaml_writer import to_yaml
from components.settings.pulumi_yaml import from_yaml


@pytest.mark.parametrize(
    "text", ["y", "N", "on", "NULL", "~", "089", "010", "0o7", "1_0", "12e4567", "1.10", "2024-1-1", ".inf", "<<", "="]
)
def test_text_that_some_reader_takes_for_another_type_is_quoted(text):
    assert to_yaml({text: text}, compact=False) == f"'{text}': '{text}'\n"


def test_names_and_other_types_are_bare():
    data = {"gke-zero/pool": "n2-standard-4", "nodes": 3, "spot": True}
    assert to_yaml(data) == "{gke-zero/pool: n2-standard-4, nodes: 3, spot: true}\n"


@pytest.mark.parametrize("compact", [True, False])
def test_any_text_reads_back(compact):
    rng = random.Random(0)
    texts = ["".join(rng.choices("yn01.e-_:, #'\"\n\t{[&*!é\x1b", k=rng.randrange(6))) for _ in range(500)]
    data = {"list": texts, "map": dict(zip(texts, texts, strict=True))}
    written = to_yaml(data, compact=compact)
    assert yaml.safe_load(written) == from_yaml(written, "the file").data() == data

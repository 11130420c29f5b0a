import json
from pathlib import Path

import pytest
import yaml

from .samples import STACK


@pytest.fixture
def command(gke_zero):
    Path("Pulumi.dev.yaml").write_text(STACK)
    return gke_zero


@pytest.fixture
def fits(command):
    def run(*manifests):
        result = command("fits", "-", "--json", stdin=yaml.safe_dump_all(manifests))
        report = json.loads(result.out)
        assert result.status == bool(report["findings"] or report["notJudged"])
        return report

    return run

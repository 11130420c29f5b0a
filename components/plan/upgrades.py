"""When GKE may upgrade a cluster, and to what: what we send, and what GKE would reject."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, cast, get_args

from pydantic.alias_generators import to_snake

from ..nodepool.cluster import ClusterFacts
from ..nodepool.features.software import node_version_warnings, skew_problems
from ..settings.models import ClusterSettings, Day, ExclusionSettings, MaintenanceSettings
from ..settings.problems import Problem

_LONG_AGO = "2024-01-01"  # A Monday. A fixed date keeps the inputs from changing.
_MOST_EXCLUSIONS = 20
_MOST_FREEZES = 3
_LONGEST_FREEZE = timedelta(days=90)


def maintenance_inputs(maintenance: MaintenanceSettings | None) -> dict[str, Any] | None:
    if maintenance is None:
        return None
    exclusions = [_exclusion(name, each) for name, each in sorted(maintenance.exclusions.items())]
    return {"recurringWindow": _window(maintenance), "maintenanceExclusions": exclusions or None}


def upgrade_problems(settings: ClusterSettings, cluster: ClusterFacts) -> Iterator[Problem]:
    if settings.node_version:
        yield from skew_problems("nodeVersion", settings.node_version, cluster)
    exclusions = settings.maintenance.exclusions if settings.maintenance else {}
    path = ("maintenance", "exclusions")
    if len(exclusions) > _MOST_EXCLUSIONS:
        yield Problem(path, f"{len(exclusions)} exclusions, and GKE takes {_MOST_EXCLUSIONS}. Remove those that ended.")
    elif sum(each.scope == "noUpgrades" for each in exclusions.values()) > _MOST_FREEZES:
        yield Problem(path, f"GKE takes {_MOST_FREEZES} whose scope is noUpgrades. Remove those that ended.")
    for name, exclusion in exclusions.items():
        if problem := _exclusion_problem(exclusion, settings.release_channel != "none"):
            yield Problem((*path, name), problem)


def upgrade_warnings(settings: ClusterSettings, cluster: ClusterFacts) -> Iterator[Problem]:
    if settings.release_channel == "none":
        yield Problem(
            ("releaseChannel",),
            "none is closed to new customers, and Google ends it on 2027-06-14. Use a channel, and hold versions "
            "with maintenance.exclusions.",
        )
    if cluster.node_version:
        setting = "nodeVersion" if settings.node_version else "version"
        yield from node_version_warnings(setting, cluster.node_version, cluster)


def _window(maintenance: MaintenanceSettings) -> dict[str, str]:
    # Only the time of day and the length count.
    start = datetime.strptime(f"{_LONG_AGO} {maintenance.start}", "%Y-%m-%d %H:%M")
    days = ",".join(day[:2].upper() for day in get_args(Day) if day in maintenance.days)
    return {
        "startTime": _timestamp(start),
        "endTime": _timestamp(start + timedelta(hours=maintenance.hours)),
        "recurrence": f"FREQ=WEEKLY;BYDAY={days}",
    }


def _exclusion(name: str, exclusion: ExclusionSettings) -> dict[str, Any]:
    start, end = _dates(exclusion)
    options = {
        "scope": to_snake(exclusion.scope).upper(),
        **({} if end else {"endTimeBehavior": "UNTIL_END_OF_SUPPORT"}),
    }
    return {
        "exclusionName": name,
        "startTime": _timestamp(start or datetime.fromisoformat(_LONG_AGO)),
        **({"endTime": _timestamp(end)} if end else {}),
        "exclusionOptions": options,
    }


def _exclusion_problem(exclusion: ExclusionSettings, on_channel: bool) -> str | None:
    start, end = _dates(exclusion)
    if start and end and end <= start:
        return "it ends before it starts. Correct one of the dates."
    if exclusion.scope != "noUpgrades":
        return None if on_channel else f"{exclusion.scope} needs a release channel. Choose one, or use noUpgrades."
    if not (start and end):
        return (
            "noUpgrades needs a start and an end. Add them, or use scope: noMinorOrNodeUpgrades, which needs neither."
        )
    if end - start > _LONGEST_FREEZE:
        return f"noUpgrades can last {_LONGEST_FREEZE.days} days. Shorten it, or use scope: noMinorOrNodeUpgrades."
    return None


def _dates(exclusion: ExclusionSettings) -> tuple[datetime | None, datetime | None]:
    """An exclusion's start and end, which validation has turned into times in UTC."""
    return cast("datetime | None", exclusion.start), cast("datetime | None", exclusion.end)


def _timestamp(moment: datetime) -> str:
    return f"{moment.replace(tzinfo=None).isoformat(timespec='seconds')}Z"

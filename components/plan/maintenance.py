"""The maintenance window and its exclusions: to the provider's fields and back, and what GKE would reject."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, cast, get_args

from pydantic.alias_generators import to_camel, to_snake

from ..gke.provider_fields import field_at
from ..settings.models import Day, ExclusionSettings, MaintenanceSettings
from ..settings.problems import Problem
from ..settings.validation import validate

_LONG_AGO = "2024-01-01"  # A Monday. A fixed date keeps the inputs from changing.
_MOST_EXCLUSIONS = 20
_MOST_FREEZES = 3
_LONGEST_FREEZE = timedelta(days=90)
_DAILY_HOURS = 4  # The length of a dailyMaintenanceWindow.
_RECURRENCE = re.compile(r"FREQ=DAILY|FREQ=WEEKLY;BYDAY=(?P<days>[A-Z]{2}(,[A-Z]{2})*)")


def maintenance_inputs(maintenance: MaintenanceSettings | None) -> dict[str, Any] | None:
    if maintenance is None:
        return None
    exclusions = [_exclusion(name, each) for name, each in sorted(maintenance.exclusions.items())]
    return {"recurringWindow": _window(maintenance), "maintenanceExclusions": exclusions or None}


def maintenance_setting(policy: Mapping[str, Any], *, on_channel: bool) -> dict[str, Any] | None:
    """The setting for a live policy. None if it cannot say the window. It has all the exclusions, or none."""
    window = _window_setting(policy)
    if window is None or validate(MaintenanceSettings, window)[1]:
        return None
    exclusions = {each["exclusionName"]: _exclusion_setting(each) for each in policy.get("maintenanceExclusions", ())}
    whole = {**window, "exclusions": exclusions}
    settings, problems = validate(MaintenanceSettings, whole)
    return (
        whole
        if exclusions and not problems and not any(exclusion_problems(settings, on_channel=on_channel))
        else window
    )


def exclusion_problems(maintenance: MaintenanceSettings | None, *, on_channel: bool) -> Iterator[Problem]:
    exclusions = maintenance.exclusions if maintenance else {}
    path = ("maintenance", "exclusions")
    if len(exclusions) > _MOST_EXCLUSIONS:
        yield Problem(path, f"{len(exclusions)} exclusions, and GKE takes {_MOST_EXCLUSIONS}. Remove those that ended.")
    elif sum(each.scope == "noUpgrades" for each in exclusions.values()) > _MOST_FREEZES:
        yield Problem(path, f"GKE takes {_MOST_FREEZES} whose scope is noUpgrades. Remove those that ended.")
    for name, exclusion in exclusions.items():
        if problem := _exclusion_problem(exclusion, on_channel):
            yield Problem((*path, name), problem)


def _window_setting(policy: Mapping[str, Any]) -> dict[str, Any] | None:
    if daily := policy.get("dailyMaintenanceWindow"):
        return {"start": daily["startTime"], "hours": _DAILY_HOURS}
    window = policy.get("recurringWindow")
    if not (window and (rule := _RECURRENCE.fullmatch(window["recurrence"]))):
        return None
    start, end = (datetime.fromisoformat(window[key]) for key in ("startTime", "endTime"))
    hours, rest = divmod(end - start, timedelta(hours=1))
    if rest or start.second or start.tzinfo is not UTC:
        return None
    days = [day for day in get_args(Day) if not rule["days"] or day[:2].upper() in rule["days"].split(",")]
    return {**({"days": days} if len(days) < len(get_args(Day)) else {}), "start": f"{start:%H:%M}", "hours": hours}


def _exclusion_setting(exclusion: Mapping[str, Any]) -> dict[str, Any]:
    scope = to_camel(str(field_at(exclusion, "exclusionOptions.scope") or "NO_UPGRADES").lower())
    dates = {key: exclusion[f"{key}Time"] for key in ("start", "end") if f"{key}Time" in exclusion}
    return {**({} if scope == "noUpgrades" else {"scope": scope}), **dates}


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

"""The kinds of value that settings take. Each refusal gives the value and what is allowed."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from ipaddress import IPv4Network
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, PlainValidator, WithJsonSchema
from pydantic_core import CoreSchema, core_schema

from ..common.text import did_you_mean
from ..gke.labels import API_EFFECTS, GKE_POOL_LABEL, OWNER_LABELS, POOL_LABEL, Taint, is_reserved

if TYPE_CHECKING:
    from pulumi import Input

    _Identifier: TypeAlias = Input[str]
    _Selector: TypeAlias = Input[Mapping[str, Input[str]]]
    _Number: TypeAlias = Input[int]
else:  # The command reads these models too, and must not import Pulumi.
    _Identifier, _Selector, _Number = str, dict, int


def is_output(value: object) -> bool:
    """Whether this is a Pulumi Output, told without importing Pulumi."""
    return hasattr(type(value), "apply")


def as_text(value: Any) -> Any:
    """The text that was meant, where YAML read `preemptible: false` as a boolean or `tier: 1` as a number."""
    if isinstance(value, float):
        raise ValueError(f"{value} was read as a number, which drops trailing zeros. Put it in quotes.")
    return str(value).lower() if isinstance(value, bool | int) else value


@dataclass(frozen=True)
class _Form:
    """Text of one form, for pydantic and for the JSON Schema."""

    pattern: str
    what: str
    rule: str
    may_be_output: bool = False
    may_be_unquoted: bool = False

    def check(self, value: Any) -> Any:
        if self.may_be_output and is_output(value):
            return value
        value = as_text(value) if self.may_be_unquoted else value
        if not isinstance(value, str) or not re.fullmatch(self.pattern, value):
            raise ValueError(f"{value!r} is not {self.what}. {self.rule}")
        return value

    def __get_pydantic_core_schema__(self, *_: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.check)

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        types = ["string", "integer", "boolean"] if self.may_be_unquoted else "string"
        return {"type": types, "pattern": f"^({self.pattern})$"}


def _gke_name(longest: int, *, path: str = "", may_be_output: bool = False) -> _Form:
    rule = f"Use up to {longest} lowercase letters, digits and inner hyphens, starting with a letter."
    return _Form(rf"{path}[a-z]([-a-z0-9]{{0,{longest - 2}}}[a-z0-9])?", "a name that GKE takes", rule, may_be_output)


_REGION = r"[a-z]+-[a-z]+[0-9]+"
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_WORD_RULE = "Use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end."
_LABEL_KEY = _Form(
    rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_WORD}",
    "a label key",
    f"{_WORD_RULE} A prefix such as example.com/ may come first.",
)
_LABEL_VALUE = _Form(f"({_WORD})?", "a label value", _WORD_RULE, may_be_unquoted=True)
_RESOURCE_LABEL_RULE = "Use up to 63 lowercase letters, digits, '-' and '_'"
_VERSION = _Form(
    r"1\.[0-9]{2,4}(\.[0-9]{1,4}(-gke\.[0-9]{1,9})?)?", "a GKE version", "Write one such as 1.35 or 1.35.3-gke.1943000."
)
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_DURATION = r"(([0-9]{1,4})h)?(([0-9]{1,5})m)?"
_QUANTITY = re.compile(r"(?P<number>[0-9]{1,6}(\.[0-9]{1,6})?)(?P<unit>[A-Za-z]{0,2})")
_TAINT = re.compile(rf"(?P<key>{_LABEL_KEY.pattern})(=(?P<value>{_WORD})?)?:(?P<effect>\w+)")


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number. Write one, such as 3.")
    return value


def _node_label_key(key: str) -> str:
    _LABEL_KEY.check(key)
    if key == POOL_LABEL:
        raise ValueError("gke-zero sets this label to the pool's name. Remove it.")
    if key in OWNER_LABELS:
        raise ValueError("gke-zero sets this label to mark the pool's owner. Remove it.")
    if is_reserved(key):
        raise ValueError(f"GKE reserves labels under {key.rpartition('/')[0]}. Use a prefix of your own, or none.")
    return key


def _resource_label_key(key: str) -> str:
    if key.startswith("goog-"):
        raise ValueError("Google reserves resource labels that start with goog-. Choose another key.")
    _Form(r"[a-z][-a-z0-9_]{0,62}", "a label key", f"{_RESOURCE_LABEL_RULE}, starting with a letter.").check(key)
    return key


def _taint(value: Any) -> Taint:
    if isinstance(value, Taint):
        return value
    parts = _TAINT.fullmatch(value) if isinstance(value, str) else None
    if not parts:
        raise ValueError(f"{value!r} is not a taint. Write it as kubectl does: key=value:NoSchedule.")
    if parts["effect"] not in API_EFFECTS:
        fix = did_you_mean(parts["effect"], API_EFFECTS) or f" Use one of {', '.join(API_EFFECTS)}."
        raise ValueError(f"{parts['effect']} is not an effect.{fix}")
    return Taint(parts["key"], parts["value"] or "", parts["effect"])


def _cidr(value: Any) -> IPv4Network:
    try:
        network = IPv4Network(str(value) if isinstance(value, str | IPv4Network) else "", strict=False)
    except ValueError:
        raise ValueError(f"{value!r} is not an IPv4 range. Write one such as 203.0.113.0/24.") from None
    if str(value).partition("/")[0] != str(network.network_address):
        raise ValueError(f"{value} has host bits set. Did you mean {network}?")
    return network


def _kubeconfig(value: Any) -> Any:
    if is_output(value) or (isinstance(value, str) and value.strip()):
        return value
    raise ValueError("expected a kubeconfig's contents, or its path, as text.")


def _node_selector(value: Any) -> Any:
    if is_output(value):
        return value
    if not isinstance(value, Mapping) or not value:
        raise ValueError(f"expected at least one label, such as {{'{GKE_POOL_LABEL}': 'main-pool'}}.")
    return {
        _LABEL_KEY.check(key): label if is_output(label) else _LABEL_VALUE.check(label) for key, label in value.items()
    }


def _node_limit(value: Any) -> Any:
    if is_output(value) or (type(value) is int and value >= 1):
        return value
    raise ValueError(f"{value!r} is not a number of nodes. Use 1 or more.")


def _distinct(values: list[Any]) -> list[Any]:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{value} is listed twice. Remove one.")
    return values


def _version(value: Any) -> Any:
    """Checks a GKE version. YAML reads 1.40 as the number 1.4, but every minor version on offer has two digits."""
    is_minor = isinstance(value, float) and float(f"{value:.2f}") == value
    return _VERSION.check(f"{value:.2f}" if is_minor else value)


def _moment(value: Any) -> datetime:
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{value!r} is not a date. Write one such as 2027-01-04 or 2027-01-04T06:00:00Z.") from None


def _class_name(value: Any) -> Any:
    _Form(_DNS_LABEL, "a class's name", "Use up to 63 lowercase letters, digits and inner hyphens.").check(value)
    if value.startswith(("gke", "autopilot")):
        raise ValueError("GKE reserves class names that start with gke or autopilot. Choose another.")
    if value == "default":
        raise ValueError("a class named default can rule every pool that is in no class. Choose another name.")
    return value


@cache
def _time_zones() -> set[str]:
    return available_timezones() - {"localtime", "Factory"}


def _time_zone(value: Any) -> Any:
    if isinstance(value, str) and value in _time_zones():
        return value
    by_city = {zone.rpartition("/")[2].lower(): zone for zone in sorted(_time_zones(), reverse=True) if "/" in zone}
    meant = by_city.get(str(value).rpartition("/")[2].lower().replace(" ", "_"))
    fix = f" Did you mean {meant}?" if meant else did_you_mean(str(value)[:64], _time_zones())
    raise ValueError(f"{value!r} is not a time zone.{fix or ' Write one such as Europe/London or UTC.'}")


def duration(value: Any) -> timedelta:
    parts = re.fullmatch(_DURATION, value) if isinstance(value, str) and value else None
    if not parts:
        raise ValueError(f"{value!r} is not a length of time. Write one such as 45m, 1h or 1h30m.")
    return timedelta(hours=int(parts[2] or 0), minutes=int(parts[4] or 0))


def _idle_time(value: Any) -> None:
    if not timedelta(minutes=10) <= duration(value) <= timedelta(hours=24):
        raise ValueError(f"{value} is out of range. Use 10m to 24h: the autoscaler itself takes some minutes.")


def _quantity(value: Any, units: Mapping[str, float], example: str) -> int:
    parts = _QUANTITY.fullmatch(str(value)) if isinstance(value, str | int | float) else None
    if not parts or parts["unit"] not in units:
        raise ValueError(f"{value!r} is not an amount as a pod would request it. Write one such as {example}.")
    return ceil(float(parts["number"]) * units[parts["unit"]])


def cpu_milli(value: Any) -> int:
    return _quantity(value, {"": 1000, "m": 1}, "500m or 2")


def memory_mib(value: Any) -> int:
    return _quantity(value, {"Mi": 1, "Gi": 1024, "M": 1e6 / 2**20, "G": 1e9 / 2**20}, "512Mi or 2Gi")


def _checked_by(parse: Callable[[Any], object]) -> PlainValidator:
    def check(value: Any) -> Any:
        parse(value)
        return value

    return PlainValidator(check)


ClusterName = Annotated[_Identifier, _gke_name(40, may_be_output=True)]
ClusterReference = Annotated[
    _Identifier, _gke_name(40, path="(projects/[^/]+/(locations|zones)/[^/]+/clusters/)?", may_be_output=True)
]
ResourceName = Annotated[
    _Identifier, _Form(r"[a-z0-9][-a-z0-9_.:/]*", "a resource's name", "Give its name or its path.", True)
]
KmsKey = Annotated[
    _Identifier,
    _Form(
        r"projects/[-a-z0-9.:]+/locations/[-a-z0-9]+/keyRings/[-\w]+/cryptoKeys/[-\w]+",
        "a key",
        "Give its full name, as projects/PROJECT/locations/REGION/keyRings/RING/cryptoKeys/KEY.",
        may_be_output=True,
    ),
]
ServiceAccount = Annotated[
    _Identifier,
    _Form(
        r"[-a-z0-9]+@[-a-z0-9.]+\.gserviceaccount\.com",
        "a service account",
        "Give its address, such as nodes@my-project.iam.gserviceaccount.com.",
        may_be_output=True,
    ),
]
Location = Annotated[
    str,
    _Form(
        rf"{_REGION}(-[a-z][a-z0-9]*)?",
        "a zone or a region",
        "Write one such as us-central1-a or us-central1.",
    ),
]
Zones = Annotated[
    list[Annotated[str, _Form(rf"{_REGION}-[a-z][a-z0-9]*", "a zone", "Write it in full, such as us-central1-a.")]],
    AfterValidator(_distinct),
]
PoolName = Annotated[str, _gke_name(32)]  # Auto-naming takes the other 8 characters.
GkePoolName = Annotated[str, _gke_name(40)]
Namespace = Annotated[str, _Form(_DNS_LABEL, "a namespace", "Give its exact name.")]
Namespaces = Annotated[list[Namespace], AfterValidator(_distinct)]
PoolNames = Annotated[list[PoolName], AfterValidator(_distinct)]
ClassName = Annotated[
    str,
    PlainValidator(_class_name),
    WithJsonSchema({"type": "string", "pattern": f"^(?!gke|autopilot|default$){_DNS_LABEL}$"}),
]
TimeZone = Annotated[str, PlainValidator(_time_zone), WithJsonSchema({"type": "string"})]
IdleTime = Annotated[str, _checked_by(_idle_time), WithJsonSchema({"type": "string", "pattern": f"^{_DURATION}$"})]
Channel = Annotated[
    _Identifier,
    _Form(
        r"projects/[-a-z0-9.:]+/notificationChannels/[-A-Za-z0-9_]+|[-A-Za-z0-9_.+']{1,64}@[-A-Za-z0-9.]+\.[A-Za-z]+",
        "a notification channel",
        "Give an email address, or a name such as projects/my-project/notificationChannels/123.",
        may_be_output=True,
    ),
]
Channels = Annotated[list[Channel], AfterValidator(_distinct)]
MachineType = Annotated[
    str, _Form(r"[a-z][a-z0-9]*(-[a-z0-9]+)+", "a machine type", "Write one such as n2-standard-4.")
]
Clock = Annotated[str, _Form(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", "a time of day", 'Write one such as "02:00".')]
Word = Annotated[str, _Form(r"[a-z0-9][-a-z0-9_./]*", "a name", "Use lowercase letters, digits and hyphens.")]
Families = Annotated[list[Word], AfterValidator(_distinct)]
Version = Annotated[
    str, PlainValidator(_version), WithJsonSchema({"type": ["string", "number"], "pattern": f"^({_VERSION.pattern})$"})
]
Reservation = Annotated[
    str,
    _Form(
        r"[a-z0-9][-a-z0-9_.:/]*(/reservationBlocks/[-a-z0-9]+(/reservationSubBlocks/[-a-z0-9]+)?)?",
        "a reservation",
        "Write any, none, NAME or projects/PROJECT/reservations/NAME. /reservationBlocks/BLOCK may follow a name.",
    ),
]
Topology = Annotated[
    str, _Form(r"[1-9][0-9]{0,2}(x[1-9][0-9]{0,2}){1,2}", "a TPU topology", "Write one such as 4x4 or 2x2x4.")
]
Moment = Annotated[date | str, PlainValidator(_moment), WithJsonSchema({"type": "string"})]
Cpu = Annotated[str | float, _checked_by(cpu_milli), WithJsonSchema({"type": ["string", "number"]})]
Memory = Annotated[str, _checked_by(memory_mib), WithJsonSchema({"type": "string"})]
NodeLabels = dict[Annotated[str, AfterValidator(_node_label_key)], Annotated[str, _LABEL_VALUE]]
ResourceLabels = dict[
    Annotated[str, AfterValidator(_resource_label_key)],
    Annotated[str, _Form(r"[-a-z0-9_]{0,63}", "a label value", f"{_RESOURCE_LABEL_RULE}.", may_be_unquoted=True)],
]
Count = Annotated[int, BeforeValidator(_not_boolean)]
Amount = Annotated[float, BeforeValidator(_not_boolean)]
Cidr = Annotated[IPv4Network | str, PlainValidator(_cidr), WithJsonSchema({"type": "string"})]
TaintText = Annotated[
    Taint | str,
    PlainValidator(_taint),
    WithJsonSchema({"type": "string", "pattern": f"^[^=:]+(=[^=:]*)?:({'|'.join(API_EFFECTS)})$"}),
]
Kubeconfig = Annotated[_Identifier, PlainValidator(_kubeconfig), WithJsonSchema({"type": "string"})]
NodeSelector = Annotated[_Selector, PlainValidator(_node_selector), WithJsonSchema({"type": "object"})]
NodeLimit = Annotated[_Number, PlainValidator(_node_limit), WithJsonSchema({"type": "integer"})]

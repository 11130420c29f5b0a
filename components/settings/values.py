"""The kinds of value that settings take. Each refusal gives the value and what is allowed."""

import re
from collections.abc import Callable, Mapping
from ipaddress import IPv4Network
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema, WrapValidator

from ..gke.labels import API_EFFECTS, GKE_POOL_LABEL, POOL_LABEL, Taint
from ..text import did_you_mean

if TYPE_CHECKING:
    from pulumi import Input

_REGION = r"[a-z]+-[a-z]+[0-9]+"
_LABEL_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_LABEL_WORD}"
_LABEL_RULE = "Use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end."
_RESERVED_DOMAINS = ("kubernetes.io", "k8s.io", "gke.io", "cloud.google.com")
_TAINT = re.compile(rf"(?P<key>{_LABEL_KEY})(=(?P<value>{_LABEL_WORD})?)?:(?P<effect>\w+)")
_TAINT_RULE = "Write it as kubectl does: key=value:NoSchedule."


def is_output(value: object) -> bool:
    """Whether this is a Pulumi Output, told without importing Pulumi."""
    return hasattr(type(value), "apply")


def _matching(pattern: str, what: str, rule: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} is not {what}. {rule}")
        return value

    return check


def _text(pattern: str, what: str, rule: str) -> Any:
    schema = {"type": "string", "pattern": f"^({pattern})$"}
    return Annotated[str, PlainValidator(_matching(pattern, what, rule)), WithJsonSchema(schema)]


def _identifier(pattern: str, what: str, rule: str) -> Any:
    check = _matching(pattern, what, rule)
    either = PlainValidator(lambda value: value if is_output(value) else check(value))
    return Annotated[str, either, WithJsonSchema({"type": "string", "pattern": f"^({pattern})$"})]


def _gke_name(longest: int) -> tuple[str, str, str]:
    rule = f"Use up to {longest} lowercase letters, digits and inner hyphens, starting with a letter."
    return rf"[a-z]([-a-z0-9]{{0,{longest - 2}}}[a-z0-9])?", "a name that GKE takes", rule


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number. Write one, such as 3.")
    return value


def as_text(value: Any) -> Any:
    """YAML reads `preemptible: false` and `tier: 1` as a boolean and a number. They mean text."""
    if isinstance(value, float):
        raise ValueError(f"{value} was read as a number, which drops trailing zeros. Put it in quotes.")
    return str(value).lower() if isinstance(value, bool | int) else value


def _node_label_key(key: str) -> str:
    _matching(_LABEL_KEY, "a label key", f"{_LABEL_RULE} A prefix such as example.com/ may come first.")(key)
    if key == POOL_LABEL:
        raise ValueError("gke-zero sets this label to the pool's name. Remove it.")
    domain = key.rpartition("/")[0]
    reserved = any(f".{domain}".endswith(f".{name}") for name in _RESERVED_DOMAINS)
    if reserved and not f".{domain}".endswith(".node-restriction.kubernetes.io"):
        raise ValueError(f"GKE reserves labels under {domain}. Use a prefix of your own, or none.")
    return key


def _resource_label_key(key: str) -> str:
    if key.startswith("goog-"):
        raise ValueError("Google reserves resource labels that start with goog-. Choose another key.")
    rule = "Use up to 63 lowercase letters, digits, '-' and '_', starting with a letter."
    return _matching(r"[a-z][-a-z0-9_]{0,62}", "a resource label's key", rule)(key)


def _taint(value: Any) -> Taint:
    if isinstance(value, Taint):
        return value
    parts = _TAINT.fullmatch(value) if isinstance(value, str) else None
    if not parts:
        raise ValueError(f"{value!r} is not a taint. {_TAINT_RULE}")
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
    for key, label in value.items():
        _matching(_LABEL_KEY, "a label key", _LABEL_RULE)(key)
        if not is_output(label):
            _matching(_LABEL_WORD, "a label value", _LABEL_RULE)(label)
    return dict(value)


def _distinct(values: list[Any]) -> list[Any]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"{value} is listed twice. Remove one.")
    return values


if TYPE_CHECKING:
    ClusterName = ClusterReference = ResourceName = ServiceAccount = Input[str]
    Location = Zone = PoolName = GkePoolName = Namespace = MachineType = Clock = Word = Version = str
    LabelValue = ResourceLabelValue = str
    Kubeconfig = Input[str]
    NodeSelector = Input[Mapping[str, Input[str]]]
    NodeLimit = Input[int]
else:
    Kubeconfig = Annotated[str, PlainValidator(_kubeconfig), WithJsonSchema({"type": "string"})]
    NodeSelector = Annotated[dict, PlainValidator(_node_selector), WithJsonSchema({"type": "object"})]
    NodeLimit = Annotated[
        int, Field(ge=1), WrapValidator(lambda value, check: value if is_output(value) else check(value))
    ]
    ClusterName = _identifier(*_gke_name(40))
    ClusterReference = _identifier(
        rf"(projects/[^/]+/(locations|zones)/[^/]+/clusters/)?{_gke_name(40)[0]}", *_gke_name(40)[1:]
    )
    ResourceName = _identifier(r"[a-z0-9][-a-z0-9_.:/]*", "a resource's name", "Give its name or its path.")
    ServiceAccount = _identifier(
        r"[-a-z0-9]+@[-a-z0-9.]+\.gserviceaccount\.com",
        "a service account",
        "Give its address, such as nodes@my-project.iam.gserviceaccount.com.",
    )
    Location = _text(
        rf"{_REGION}(-[a-z][a-z0-9]*)?", "a zone or a region", "Write us-central1-a or us-central1."
    )
    Zone = _text(rf"{_REGION}-[a-z][a-z0-9]*", "a zone", "Write it in full, such as us-central1-a.")
    PoolName = _text(*_gke_name(32))  # Auto-naming takes the other 8 characters.
    GkePoolName = _text(*_gke_name(40))
    Namespace = _text(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", "a namespace", "Give its exact name.")
    MachineType = _text(r"[a-z][a-z0-9]*(-[a-z0-9]+)+", "a machine type", "Write one such as n2-standard-4.")
    Clock = _text(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", "a time of day", 'Write one such as "02:00".')
    Word = _text(r"[a-z0-9][-a-z0-9_./]*", "a name", "Use lowercase letters, digits and hyphens.")
    Version = Annotated[
        _text(
            r"1\.[0-9]{2,}(\.[0-9]+(-gke\.[0-9]+)?)?", "a GKE version", 'Write 1.35.3-gke.1943000, or "1.35".'
        ),
        BeforeValidator(as_text),
    ]
    _SCALAR = WithJsonSchema({"type": ["string", "integer", "boolean"]})
    LabelValue = Annotated[
        _text(f"({_LABEL_WORD})?", "a label value", _LABEL_RULE), BeforeValidator(as_text), _SCALAR
    ]
    ResourceLabelValue = Annotated[
        _text(
            r"[-a-z0-9_]{0,63}",
            "a resource label's value",
            "Use up to 63 lowercase letters, digits, '-' and '_'.",
        ),
        BeforeValidator(as_text),
        _SCALAR,
    ]

Count = Annotated[int, BeforeValidator(_not_boolean)]
Amount = Annotated[float, BeforeValidator(_not_boolean)]
Cidr = Annotated[IPv4Network | str, PlainValidator(_cidr), WithJsonSchema({"type": "string"})]
Zones = Annotated[list[Zone], AfterValidator(_distinct)]
NodeLabels = dict[Annotated[str, AfterValidator(_node_label_key)], LabelValue]
ResourceLabels = dict[Annotated[str, AfterValidator(_resource_label_key)], ResourceLabelValue]
TaintText = Annotated[
    Taint | str,
    PlainValidator(_taint),
    WithJsonSchema({"type": "string", "pattern": f"^[^=:]+(=[^=:]*)?:({'|'.join(API_EFFECTS)})$"}),
]

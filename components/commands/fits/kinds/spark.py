"""The pods of a SparkApplication, sized as Spark on Kubernetes sizes them."""

import re
from collections.abc import Mapping

from ....common.errors import InputError
from .pod_sets import Fields, Json, Pods, PodSet, Source, merged, whole_number

_JVM_SIZE = re.compile(r"(\d{1,15})([kmgtp]?)i?b?", re.IGNORECASE)
_LEAST_OVERHEAD_MIB = 384


def application(spec: Fields, source: Source) -> Pods:
    conf = spec.get("sparkConf", dict[str, str], {})
    yield PodSet(_template(spec, "driver", conf), role="driver", ends=True)

    def configured(key: str, default: int) -> int:
        return whole_number(conf[key], f"sparkConf's {key}") if key in conf else default

    fewest = spec.count("executor.instances", configured("spark.executor.instances", 1))
    most: int | None = fewest
    if spec.get("dynamicAllocation.enabled", bool, conf.get("spark.dynamicAllocation.enabled") == "true"):
        fewest = spec.count("dynamicAllocation.minExecutors", configured("spark.dynamicAllocation.minExecutors", 0))
        most = (
            spec.count("dynamicAllocation.maxExecutors", configured("spark.dynamicAllocation.maxExecutors", 0)) or None
        )
    yield PodSet(_template(spec, "executor", conf), fewest, most, "executor", ends=True)


def _template(spec: Fields, role: str, conf: Mapping[str, str]) -> Json:
    own = spec.at(role)
    cores = own.data.get("cores") or conf.get(f"spark.{role}.cores", 1)
    requests = {
        "cpu": own.data.get("coreRequest") or conf.get(f"spark.kubernetes.{role}.request.cores", cores),
        "memory": f"{_memory_mib(spec, role, conf)}Mi",
    }
    if gpu := own.at("gpu"):
        requests[gpu.text("name")] = gpu.count("quantity")
    selector = {
        key.removeprefix(prefix): value
        for prefix in ("spark.kubernetes.node.selector.", f"spark.kubernetes.{role}.node.selector.")
        for key, value in conf.items()
        if key.startswith(prefix)
    }
    pod = own.scheduling() | {
        "nodeSelector": selector | spec.mapping("nodeSelector") | own.mapping("nodeSelector"),
        "containers": [
            {"name": f"spark-kubernetes-{role}", "resources": {"requests": requests}},
            *(each.data for each in own.each("sidecars")),
        ],
        "initContainers": [each.data for each in own.each("initContainers")],
    }
    metadata = {key: own.mapping(key) for key in ("labels", "annotations")}
    return merged(own.mapping("template"), {"metadata": metadata, "spec": pod})


def _memory_mib(spec: Fields, role: str, conf: Mapping[str, str]) -> int:
    """The heap, with the overhead and whatever else Spark adds to the pod's request."""
    own = spec.at(role)
    heap = _mebibytes(own.text("memory", conf.get(f"spark.{role}.memory", "1g")))
    default = "0.4" if spec.text("type") in ("Python", "R") else "0.1"
    factor = spec.text("memoryOverheadFactor", conf.get("spark.kubernetes.memoryOverheadFactor", default))
    factor = conf.get(f"spark.{role}.memoryOverheadFactor", factor)
    if not re.fullmatch(r"\d{0,3}\.?\d{1,9}", factor):
        raise InputError(f"its memoryOverheadFactor is {factor!r:.60}, which is not a number such as 0.1")
    given = own.text("memoryOverhead", conf.get(f"spark.{role}.memoryOverhead", ""))
    total = heap + (_mebibytes(given) if given else max(int(heap * float(factor)), _LEAST_OVERHEAD_MIB))
    if role == "executor":
        off_heap = (
            conf.get("spark.memory.offHeap.size", "0") if conf.get("spark.memory.offHeap.enabled") == "true" else "0"
        )
        total += _mebibytes(conf.get("spark.executor.pyspark.memory", "0")) + _mebibytes(off_heap)
    return total


def _mebibytes(size: str) -> int:
    if not (match := _JVM_SIZE.fullmatch(size)):
        raise InputError(f"{size!r:.60} is not a size of Spark's. Write it as 512m or 4g")
    return int(int(match[1]) * 1024 ** ("kmgtp".index(match[2].lower() or "m") - 1))

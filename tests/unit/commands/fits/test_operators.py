"""The pods of operators' kinds, and the kinds that cannot be judged."""

import json
import shlex

import pytest
import yaml

from components.commands.fits.kinds.table import READERS
from components.commands.fits.manifests import read_manifests
from components.commands.fits.workloads import workloads_in
from components.common.errors import InputError

from .samples import DB, TOLERATION, annotated, app, custom, nodes

ONE_CPU = {"requests": {"cpu": "1"}}
POD = {"spec": {"containers": [{"name": "main", "resources": ONE_CPU}], **DB}}
RAY = {
    "enableInTreeAutoscaling": True,
    "headGroupSpec": {"template": POD},
    "workerGroupSpecs": [{"groupName": "w", "replicas": 1, "maxReplicas": 3, "numOfHosts": 2, "template": POD}],
}
RAY_PODS = {"head": (1, 1500), "w": (6, 1000)}
RAY_JOB = {"rayClusterSpec": RAY, "submitterPodTemplate": POD}
VOLCANO = {"tasks": [{"name": "w", "replicas": 3, "template": POD}]}
SPARK = {
    "sparkConf": {"spark.kubernetes.executor.request.cores": "500m"},
    "nodeSelector": DB["nodeSelector"],
    "driver": {"cores": 2, "tolerations": [TOLERATION]},
    "executor": {"cores": 2, "instances": 4, "tolerations": [TOLERATION]},
}
STEP = {"name": "run", "container": {"resources": ONE_CPU}}
ARGO = {
    **DB,
    "entrypoint": "all",
    "templates": [{"name": "all", "steps": [[{"name": "a", "template": "run", "withItems": [1, 2, 3]}]]}, STEP],
}
KNATIVE = {"template": POD | {"metadata": {"annotations": {"autoscaling.knative.dev/max-scale": "4"}}}}
MONITORING = {"replicas": 2, "resources": ONE_CPU, **DB}
KUBEFLOW = {"xReplicaSpecs": {"Master": {"template": POD}, "Worker": {"replicas": 3, "template": POD}}}
RUNTIME = custom(
    "trainer.kubeflow.org/v1alpha1",
    "ClusterTrainingRuntime",
    {
        "template": {
            "spec": {
                "replicatedJobs": [
                    {"name": "node", "template": {"spec": {"template": {"spec": {"containers": [{"name": "node"}]}}}}}
                ]
            }
        }
    },
    "torch",
)
PATCH = {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": {"spec": DB}}}}]}
TRAIN = {"runtimeRef": {"name": "torch"}, "trainer": {"numNodes": 4, "resourcesPerNode": ONE_CPU}}

# Group and kind: a spec placed on db, and for each role its most pods and the CPU of one.
KINDS = {
    ("actions.github.com", "AutoscalingRunnerSet"): (
        {"maxRunners": 5, "template": POD, "listenerTemplate": {"spec": DB}},
        {"runner": (5, 1000), "listener": (1, 0)},
    ),
    **{
        ("argoproj.io", kind): (ARGO, {"run": (3, 1000)})
        for kind in ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate")
    },
    ("argoproj.io", "CronWorkflow"): ({"workflowSpec": ARGO}, {"run": (3, 1000)}),
    ("argoproj.io", "Rollout"): ({"replicas": 2, "template": POD}, {"": (2, 1000)}),
    ("batch.volcano.sh", "Job"): (VOLCANO, {"w": (3, 1000)}),
    ("batch.volcano.sh", "CronJob"): ({"jobTemplate": {"spec": VOLCANO}}, {"w": (3, 1000)}),
    ("flow.volcano.sh", "JobTemplate"): (VOLCANO, {"w": (3, 1000)}),
    ("jobset.x-k8s.io", "JobSet"): (
        {"replicatedJobs": [{"name": "w", "replicas": 2, "template": {"spec": {"parallelism": 3, "template": POD}}}]},
        {"w": (6, 1000)},
    ),
    ("keda.sh", "ScaledJob"): (
        {"maxReplicaCount": 4, "jobTargetRef": {"parallelism": 2, "template": POD}},
        {"": (8, 1000)},
    ),
    **{
        ("kubeflow.org", f"{name}Job"): (KUBEFLOW, {"Master": (1, 1000), "Worker": (3, 1000)})
        for name in ("TF", "MPI", "XGBoost", "Paddle", "JAX", "MX")
    },
    ("kubeflow.org", "PyTorchJob"): (
        KUBEFLOW | {"elasticPolicy": {"maxReplicas": 7}},
        {"Master": (1, 1000), "Worker": (7, 1000)},
    ),
    ("kubeflow.org", "Notebook"): ({"template": POD}, {"": (1, 1000)}),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): (
        {"replicas": 2, "leaderWorkerTemplate": {"size": 4, "workerTemplate": POD}},
        {"leader": (2, 1000), "worker": (6, 1000)},
    ),
    ("monitoring.coreos.com", "Prometheus"): (MONITORING | {"shards": 3}, {"": (6, 1010)}),
    **{
        ("monitoring.coreos.com", kind): (MONITORING, {"": (2, 1010)})
        for kind in ("PrometheusAgent", "Alertmanager", "ThanosRuler")
    },
    ("postgresql.cnpg.io", "Cluster"): ({"instances": 3, "resources": ONE_CPU, "affinity": DB}, {"": (3, 1000)}),
    ("postgresql.cnpg.io", "Pooler"): ({"instances": 2, "template": {"spec": {"containers": [], **DB}}}, {"": (2, 0)}),
    ("ray.io", "RayCluster"): (RAY, RAY_PODS),
    ("ray.io", "RayService"): ({"rayClusterConfig": RAY}, RAY_PODS),
    ("ray.io", "RayJob"): (RAY_JOB, RAY_PODS | {"submitter": (1, 1000)}),
    ("ray.io", "RayCronJob"): ({"jobTemplate": RAY_JOB}, RAY_PODS | {"submitter": (1, 1000)}),
    ("serving.knative.dev", "Service"): (KNATIVE, {"": (4, 1025)}),
    ("serving.knative.dev", "Configuration"): (KNATIVE, {"": (4, 1025)}),
    ("serving.kserve.io", "InferenceService"): (
        {
            "predictor": {"maxReplicas": 3, "model": {"modelFormat": {"name": "sklearn"}}, **DB},
            "transformer": POD["spec"],
        },
        {"predictor": (3, 1000), "transformer": (None, 1000)},
    ),
    ("sparkoperator.k8s.io", "SparkApplication"): (SPARK, {"driver": (1, 2000), "executor": (4, 500)}),
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): (
        {"template": SPARK},
        {"driver": (1, 2000), "executor": (4, 500)},
    ),
    ("trainer.kubeflow.org", "TrainJob"): (
        TRAIN | {"runtimePatches": [{"trainingRuntimeSpec": {"template": {"spec": PATCH}}}]},
        {"node": (4, 1000)},
    ),
}


def declared(*manifests):
    return workloads_in(read_manifests([("file", yaml.safe_dump_all(manifests))], "default")).declared


def sizes(*manifests, resource="cpu"):
    return {
        each.title.partition("(")[2][:-1]: (each.most, each.pod.requests().get(resource, 0))
        for each in declared(*manifests)
    }


@pytest.mark.parametrize(("group", "kind"), [key for key in READERS if key[0]])
def test_each_kind_is_counted_and_reaches_its_pool(fits, group, kind):
    spec, expected = KINDS[group, kind]
    manifest = custom(f"{group}/v1", kind, spec)
    assert sizes(manifest, RUNTIME) == expected
    report = fits(manifest, RUNTIME)
    assert (report["findings"], report["notJudged"]) == (0, [])
    assert all(nodes(each).keys() == {"db"} and each["placed"] == each["pods"] for each in report["workloads"])
    untolerated = json.loads(json.dumps(manifest).replace('"operator": "Equal", "value": "db"', '"value": "no"'))
    assert all(
        "does not tolerate" in each["findings"][0]["message"] for each in fits(untolerated, RUNTIME)["workloads"]
    )


def broken(value):
    """The value with each part in turn replaced by something of another type."""
    yield from ("text", [7], -1, {"a": []})
    if isinstance(value, dict):
        yield from (value | {key: each} for key, inner in value.items() for each in broken(inner))
    elif isinstance(value, list) and value:
        yield from ([each, *value[1:]] for each in broken(value[0]))


@pytest.mark.parametrize(("group", "kind"), KINDS)
def test_a_value_of_the_wrong_type_is_an_input_error_or_harmless(group, kind):
    refused = 0
    for spec in broken(KINDS[group, kind][0]):
        text = json.dumps([custom(f"{group}/v1", kind, spec), RUNTIME])
        try:
            workloads_in(read_manifests([("file", text)], "default"))
        except InputError:
            refused += 1
    assert refused > 4


def test_scalers_set_the_replicas_of_any_kind(fits):
    keda = custom("keda.sh/v1alpha1", "ScaledObject", {"scaleTargetRef": {"name": "web"}, "maxReplicaCount": 30})
    assert sizes(app(), keda) == {"": (30, 1000)}
    assert fits(annotated(app(**DB)), keda)["findings"] == 0  # It scales to zero, so it lets its nodes go.
    del keda["spec"]["maxReplicaCount"]
    assert sizes(app(), keda) == {"": (100, 1000)}
    groups = custom(
        "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", KINDS["leaderworkerset.x-k8s.io", "LeaderWorkerSet"][0]
    )
    target = {"scaleTargetRef": {"kind": "LeaderWorkerSet", "name": "x"}, "maxReplicas": 5}
    assert sizes(groups, custom("autoscaling/v2", "HorizontalPodAutoscaler", target)) == {
        "leader": (5, 1000),
        "worker": (15, 1000),
    }


def test_no_maximum_is_said(fits):
    spec = RAY | {"workerGroupSpecs": [{"groupName": "w", "replicas": 2, "maxReplicas": 2**31 - 1, "template": POD}]}
    workers = fits(custom("ray.io/v1", "RayCluster", spec))["workloads"][1]
    assert (workers["pods"], "no maximum" in workers["note"]) == (2, True)


@pytest.mark.parametrize(
    ("spec", "mebibytes"),
    [
        ({}, 1024 + 384),
        ({"executor": {"memory": "10g"}}, 10240 + 1024),
        ({"type": "Python", "executor": {"memory": "10G"}}, 10240 + 4096),
        ({"memoryOverheadFactor": "0.5", "sparkConf": {"spark.executor.memory": "2048"}}, 2048 + 1024),
        ({"executor": {"memory": "512m", "memoryOverhead": "1g"}}, 512 + 1024),
    ],
)
def test_sparks_memory_overhead(spec, mebibytes):
    manifest = custom("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec)
    assert sizes(manifest, resource="memory")["executor"] == (1, mebibytes * 2**20)


def test_sparks_dynamic_allocation():
    spec = {"dynamicAllocation": {"enabled": True, "maxExecutors": 9}}
    assert sizes(custom("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec))["executor"] == (9, 1000)


def test_postgres_instances_that_must_be_apart_take_a_node_each(fits):
    spec = {"instances": 3, "affinity": DB | {"podAntiAffinityType": "required"}}
    assert nodes(fits(custom("postgresql.cnpg.io/v1", "Cluster", spec))["workloads"][0]) == {"db": 3}


def test_a_serving_runtime_in_the_input_gives_its_size_and_place(fits):
    server = {"name": "kserve-container", "resources": {"limits": {"cpu": "3"}}}
    runtime = custom("serving.kserve.io/v1alpha1", "ClusterServingRuntime", {"containers": [server], **DB}, "big")
    service = custom(
        "serving.kserve.io/v1beta1", "InferenceService", {"predictor": {"minReplicas": 2, "model": {"runtime": "big"}}}
    )
    assert nodes(fits(service, runtime)["workloads"][0]) == {"db": 2}


def workflow(*templates, **spec):
    return custom(
        "argoproj.io/v1alpha1", "Workflow", {"entrypoint": templates[0]["name"], "templates": [*templates], **spec}
    )


def task(name, **fields):
    return {"name": name, "template": "run", **fields}


SIZED = STEP | {
    "inputs": {"parameters": [{"name": "cpu", "value": "1"}]},
    "podSpecPatch": "containers: [{name: main, resources: {requests: {cpu: '{{inputs.parameters.cpu}}'}}}]",
}


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (workflow({"name": "d", "steps": [[task("a"), task("b")], [task("c")]]}, STEP), (2, 1000)),
        (workflow({"name": "d", "dag": {"tasks": [task("a"), task("b", depends="a.Succeeded")]}}, STEP), (1, 1000)),
        (workflow({"name": "d", "steps": [[task("a", withSequence={"count": "9"})]]}, STEP, parallelism=4), (4, 1000)),
        (workflow({"name": "d", "steps": [[task("a", withSequence={"start": "3", "end": "1"})]]}, STEP), (3, 1000)),
        (workflow({"name": "d", "steps": [[task("a", withParam="{{steps.x.outputs.result}}")]]}, STEP), (None, 1000)),
        (workflow({"name": "d", "parallelism": 5, "steps": [[task("a", withParam="{{x}}")]]}, STEP), (5, 1000)),
        (workflow({"name": "d", "steps": [[task("a")], [task("again", template="d")]]}, STEP), (1, 1000)),
        (workflow(SIZED, arguments={"parameters": [{"name": "cpu", "value": "3"}]}), (1, 3000)),
        (
            workflow(
                {"name": "d", "steps": [[task("a", arguments={"parameters": [{"name": "cpu", "value": 2}]})]]}, SIZED
            ),
            (1, 2000),
        ),
    ],
)
def test_how_many_pods_a_workflow_runs_at_once(manifest, expected):
    assert sizes(manifest) == {"run": expected}


def test_a_workflow_that_doubles_without_end_is_refused(command):
    levels = [{"name": f"t{at}", "steps": [[task(name, template=f"t{at + 1}") for name in "ab"]]} for at in range(30)]
    result = command("fits", stdin=json.dumps(workflow(*levels)))
    assert (result.status, "over 10,000 steps" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        (custom("kafka.strimzi.io/v1beta2", "Kafka", {}), "its kind is not known"),
        (custom("apps.kruise.io/v1beta1", "StatefulSet", {"template": POD}), "its kind is not known"),
        (custom("apps/v1", "Deploymnet", {"template": POD}), "its kind is not known"),
        (custom("jobset.x-k8s.io/v1", "JobSet", {"jobs": []}), "no pod template"),
        (custom("trainer.kubeflow.org/v1alpha1", "TrainJob", TRAIN), "ClusterTrainingRuntime torch, which is not in"),
        (
            custom("keda.sh/v1alpha1", "ScaledObject", {"scaleTargetRef": {"name": "gone"}}),
            "scales the Deployment gone",
        ),
        (custom("argoproj.io/v1alpha1", "Rollout", {"workloadRef": {"name": "gone"}}), "the Deployment gone"),
        (custom("argoproj.io/v1alpha1", "Workflow", {"workflowTemplateRef": {"name": "t"}}), "the WorkflowTemplate t"),
        (workflow(SIZED | {"inputs": {}}), "known only as it runs"),
        (workflow({"name": "make", "resource": {"action": "create"}}, **DB), "creates an object"),
    ],
)
def test_what_cannot_be_judged_fails_unless_its_kind_is_ignored(command, manifest, reason):
    text = yaml.safe_dump_all([app(**DB), manifest])
    result = command("fits", stdin=text)
    assert (result.status, reason in result.out) == (1, True)
    headline = result.out.splitlines()[-1]
    assert headline.startswith("0 findings, 1 object not judged.")
    ignored = command("fits", *shlex.split(headline.partition(" add ")[2]), stdin=text)
    assert (ignored.status, f"Not checked: {manifest['kind']} default/x" in ignored.out) == (0, True)


def test_kinds_that_make_no_pods_are_passed_over(fits):
    kinds = [
        ("v1", "Service"),
        ("cert-manager.io/v1", "Certificate"),
        ("rbac.authorization.k8s.io/v1", "Role"),
        ("monitoring.coreos.com/v1", "PodMonitor"),
        ("iam.cnrm.cloud.google.com/v1beta1", "IAMPolicy"),
        ("servicebus.cloud.google.com/v1", "Namespace"),
    ]
    assert fits(app(**DB), *(custom(*each, {}) for each in kinds))["notJudged"] == []

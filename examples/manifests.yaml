# For `gke-zero fits examples/manifests.yaml --stack dev`. The PDB is a mistake, on purpose.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  replicas: 2
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      nodeSelector: {gke-zero/pool: db}
      tolerations: [{key: gke-zero/pool, value: db}]
      containers: [{name: postgres, image: postgres, resources: {requests: {memory: 20Gi}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: postgres}
spec: {minAvailable: 2, selector: {matchLabels: {app: postgres}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {gke-zero/pool: gpu}
      tolerations: [{key: gke-zero/pool, value: gpu}]
      containers: [{name: train, image: my-image, resources: {limits: {nvidia.com/gpu: 1}}}]

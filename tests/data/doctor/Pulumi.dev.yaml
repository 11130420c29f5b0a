config:
  gcp:project: acme
  gke-zero:location: us-central1-a
  gke-zero:existing: {cluster: ml, systemPool: main}
  gke-zero:pools:
    db: {machineType: n2-highmem-4, maxNodes: 10}

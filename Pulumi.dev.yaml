# yaml-language-server: $schema=stack.schema.json
config:
  gcp:project: my-project
  gke-zero:location: us-central1-a
  gke-zero:deletionProtection: false
  gke-zero:pools:
    db: {machineType: n2-highmem-4, maxNodes: 10}
    gpu: {machineType: g2-standard-4, maxNodes: 4, spot: true}

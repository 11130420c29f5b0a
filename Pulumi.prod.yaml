# yaml-language-server: $schema=stack.schema.json
config:
  gcp:project: my-project
  gke-zero:location: us-central1
  gke-zero:zones: [us-central1-a, us-central1-b, us-central1-c]
  gke-zero:releaseChannel: stable
  gke-zero:maintenance: {days: [sat, sun], start: "02:00", hours: 8}
  gke-zero:maxMonthlyCost: 12000
  gke-zero:pools:
    db: {machineType: n2-highmem-4, maxNodes: 20}
    batch: {machineType: n2-standard-8, maxNodes: 20, spot: true}
    gpu: {machineType: g2-standard-4, maxNodes: 8}

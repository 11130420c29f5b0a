# yaml-language-server: $schema=../../stack.schema.json
config:
  gcp:project: my-project
  location: us-central1-a
  deletionProtection: false
  systemPool:
    reserve: {cpu: 200m, memory: 256Mi} # For the add-on. `gke-zero fits` says how much.
  pools:
    l4-spot: {machineType: g2-standard-4, maxNodes: 4, spot: true}
    l4: {machineType: g2-standard-4, maxNodes: 2}
    ci: {machineType: e2-standard-8, maxNodes: 6, spot: true}
  classes:
    inference: {pools: [l4-spot, l4], moveBack: true}
  overrides:
    addonsConfig: {gcsFuseCsiDriverConfig: {enabled: true}}
  modelImage: mirror.gcr.io/library/busybox # The program's own key.

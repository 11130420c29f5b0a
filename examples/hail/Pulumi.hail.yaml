# yaml-language-server: $schema=../../stack.schema.json
# Hail, genomics at the Broad Institute. The shape is from hail-is/hail; the ranges and names are placeholders.
config:
  gcp:project: my-project
  gke-zero:location: us-central1-a
  gke-zero:releaseChannel: regular
  gke-zero:networkPolicy: calico
  gke-zero:authorizedNetworks:
    - 192.0.2.0/26
    - 192.0.2.128/25
    - 198.51.100.0/26
    - 198.51.100.64/26
    - 198.51.100.200/32
    - 203.0.113.0/25
    - 203.0.113.128/28
  gke-zero:overrides:
    databaseEncryption:
      state: ENCRYPTED
      keyName: projects/my-project/locations/us-central1/keyRings/gke/cryptoKeys/secrets
    resourceUsageExportConfig:
      enableResourceConsumptionMetering: true
      bigqueryDestination: {datasetId: gke_usage}
  gke-zero:pools:
    non-preemptible:
      machineType: n1-standard-2
      maxNodes: 200
      labels: {preemptible: "false"}
      taints: []
      overrides: &nodes
        upgradeSettings: {maxSurge: 1, maxUnavailable: 0}
        nodeConfig:
          shieldedInstanceConfig: {enableSecureBoot: true}
          kubeletConfig: {cpuCfsQuota: false}
    preemptible:
      machineType: n1-standard-2
      maxNodes: 200
      spot: true
      labels: {preemptible: "true"}
      taints: ["preemptible=true:NoSchedule"]
      overrides: *nodes

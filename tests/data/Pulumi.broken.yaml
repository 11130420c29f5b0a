config:
  gke-zero:location: us-central1-a
  gke-zero:pools:
    gpu: {machineTyp: g2-standard-4, maxNodes: 4}
    db: {machineType: n2-highmem-4, maxNodes: 0}
    batch: {machineType: n2-standard-8, maxNodes: 20, spot: true, reservation: any}

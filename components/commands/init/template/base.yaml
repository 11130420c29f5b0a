# What all stacks share. A stack takes it with `extends`, and its own settings go over these.
poolDefaults: {maxNodes: 4}
pools:
  apps: {machineType: e2-standard-4}
  batch: {machineType: e2-standard-8, spot: true}

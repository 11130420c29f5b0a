"""Where manifests would run on a stack's pools, with no cluster. The rules are the autoscaler's and doctor's."""

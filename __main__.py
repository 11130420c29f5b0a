"""Deploys the cluster that the stack's file describes."""

import pulumi

from components import Cluster, stack_settings

# The name is fixed, as one taken from the stack would replace the cluster when the stack is renamed.
cluster = Cluster("zero", stack_settings())

for name, value in cluster.stack_outputs.items():
    pulumi.export(name, value)

"""What the components are built from: the project, the network, alerts, look-ups and Output helpers."""

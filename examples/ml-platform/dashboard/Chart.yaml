apiVersion: v2
name: dashboard
version: 0.1.0

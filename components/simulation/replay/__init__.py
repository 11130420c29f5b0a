"""Runs jobs through the scheduler and the autoscaler over time, jumping from event to event."""

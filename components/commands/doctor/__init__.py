"""Turns the autoscaler's verdicts into findings, sentences and fixes. Pure: no clock, no I/O."""

"""Accuracy and speed, measured. docs/benchmarks.md says how to run each script."""

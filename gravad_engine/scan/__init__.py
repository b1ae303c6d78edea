"""Blind searches of long data: planned as tasks, run anywhere, and ranked together."""

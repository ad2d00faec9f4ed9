"""Stores the reports of CI jobs, and deletes them when they are old."""

__all__ = ["importing", "intake", "missing", "pruning", "readers", "recording", "results"]

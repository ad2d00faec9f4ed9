"""Takes a job's reports in, and deletes them when they are old."""

__all__ = ["importing", "intake", "pruning", "readers", "recording", "results"]

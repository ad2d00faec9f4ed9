"""The gate: runs a job's tests, and is green only on proof."""

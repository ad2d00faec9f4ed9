"""Takes a job's reports in, and deletes them when they are old."""

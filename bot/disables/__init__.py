"""What is disabled: the issues, changes to them, their expiry, the list for CI, and whether CI obeyed it."""

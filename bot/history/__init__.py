"""Which test this is, how it ran on trunk, and its verdicts."""

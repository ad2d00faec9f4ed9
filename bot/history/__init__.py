"""Which test this is, how it ran on trunk, and its verdicts."""

__all__ = ["incidents", "judging", "marks", "ownership", "recognising", "search", "selecting", "skips", "trunk"]

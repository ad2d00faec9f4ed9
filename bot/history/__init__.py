"""The history of each test: its identity, its runs on trunk, and its verdicts."""

__all__ = [
    "incidents",
    "judging",
    "marks",
    "ownership",
    "recognising",
    "reproducing",
    "search",
    "selecting",
    "skips",
    "trunk",
]

"""What is disabled: the issues, changes to them, their expiry, the list for CI, and whether CI obeyed it."""

__all__ = [
    "changing",
    "ci_list",
    "confirming",
    "expiry",
    "github_changes",
    "issue_store",
    "issue_text",
    "lookup",
    "on_trunk",
    "receipts",
]

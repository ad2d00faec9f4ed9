"""Shared by the whole bot: the repository, the clock, settings, the outbox, Slack posts and the audit log."""

__all__ = ["audit", "context", "posts", "settings", "tasks", "watchdog"]

"""What every subject stands on: a repository, the clock, settings, the outbox, Slack posts and the audit log."""

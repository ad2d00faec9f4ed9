"""Works out what a person meant by a command or a button, and does it."""

__all__ = ["answering", "mentions", "showing", "stale_buttons"]

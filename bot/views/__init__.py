"""Gathers the data for status, the lists, the Home tab, the digest and the doctor. `bot.messages` words it."""

__all__ = ["digest", "doctor", "home", "lists", "status"]

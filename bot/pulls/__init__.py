"""Tells the author of a pull request or a CI run whether their change caused its failures."""

__all__ = ["explaining"]

"""Answers "is it me?" for a pull request or a CI run."""

__all__ = ["explaining"]

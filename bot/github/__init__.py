"""Keeps GitHub and the local state in step."""

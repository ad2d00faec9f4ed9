"""Measures flakeward. docs/speed.md has the figures, and the command for each."""

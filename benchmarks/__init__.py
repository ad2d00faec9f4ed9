"""Measures flakeward. docs/measurements.md has the figures, and the command for each."""

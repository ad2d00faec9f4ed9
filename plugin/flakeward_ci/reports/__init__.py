"""Reads CI reports: JUnit XML, plain or packed."""

"""Checks against things that are not part of the project. docs/development.md says how to run each."""

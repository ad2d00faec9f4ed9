"""The flakeward application."""

"""What an issue disables, how it changes, and what flakeward may change by itself."""

"""What the bot and the CI side must agree on. Uses only the standard library."""

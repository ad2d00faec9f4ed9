"""The grammar of commands, and what they can ask for."""

"""Works out what a person meant by a command or a button, and does it."""

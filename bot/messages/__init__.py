"""What the bot says, in a form that Slack and the terminal can both show."""

"""The Slack door: listeners in, Block Kit out."""

"""Local stand-ins for Slack and GitHub, and the page that shows them."""

"""What flakeward does. Slack, GitHub, HTTP and the CLI are doors to these."""

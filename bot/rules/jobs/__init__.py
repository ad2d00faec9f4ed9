"""What is known of the CI job behind a report."""

"""Tells flaky tests from broken ones, and both from outages."""

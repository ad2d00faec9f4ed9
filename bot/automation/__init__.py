"""What flakeward does by itself: it mutes, enables, and calls out breakages."""

__all__ = ["arrivals", "backtest", "clean_runs", "enabling", "moves", "muting", "pausing"]

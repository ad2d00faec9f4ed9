"""What flakeward does by itself: it mutes, enables, and calls out breakages."""

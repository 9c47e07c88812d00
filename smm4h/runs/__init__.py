"""A run from end to end: its checks, its folder, and the model and summary that it leaves."""

"""Trials, their store, the Trainer and the search."""

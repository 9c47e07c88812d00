"""Cleaning and augmenting the text of posts."""

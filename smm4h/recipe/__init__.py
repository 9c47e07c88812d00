"""Recipes and presets: every part's settings, put together."""

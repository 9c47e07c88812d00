"""Choosing, calibrating and judging ensembles: arrays in, arrays out."""

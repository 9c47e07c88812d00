"""Trials, candidates, the stages, TPE and the one Trainer."""

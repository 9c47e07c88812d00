"""Loading a saved model, and streaming posts through it."""

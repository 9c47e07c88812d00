"""What a researcher does with files of posts and a model, outside a run."""

"""What every part shares: errors, the task, safe writes, the console, processes and pretrained models."""

"""Publishing models on the Hugging Face Hub and reading them back."""

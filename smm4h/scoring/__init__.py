"""Loading saved models, scoring files of posts and compressing ensembles."""

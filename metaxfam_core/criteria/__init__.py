"""Criteria: cheap costs, known before training, that claim to rank the subsets."""

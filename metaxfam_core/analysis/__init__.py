"""Scores, correlations, verdicts and recommendations, derived from stored fits."""

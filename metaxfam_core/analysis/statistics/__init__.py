"""From plain tables of errors and costs to correlations and verdicts.

Nothing here knows of pools, stores or caches, so the tables may come from anywhere.
"""

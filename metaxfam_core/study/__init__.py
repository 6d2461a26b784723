"""A study: its specification, plan, fits, store and worker."""

"""Test whether a transferability criterion measures the data or only the model."""

"""Model classes and preprocessing."""

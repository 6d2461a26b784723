"""Families of labelled rows: storing, importing, auditing and pooling them."""

"""Widgets and sections that the pages are laid out from."""

"""A table of results that was made elsewhere, judged with no dataset."""

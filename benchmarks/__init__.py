"""Timings of each hot path beside its peers. Run them with `make bench`."""

"""Unit cells: family geometry, sampling and homogenization."""

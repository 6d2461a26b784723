"""Which reader a source needs."""

from metaxfam_core.datasets.importing.source import Source, is_folder, source_name


def holds_cells(source: Source) -> bool:
    """Folders, zips, pictures and arrays go to `read_cells`, and all else to `read_table`."""
    return is_folder(source) or source_name(source).lower().endswith((".zip", ".png", ".npy"))

"""The built-in table: Gapminder's life expectancies, read from the plotly package."""

from dataclasses import replace

from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.storage.cache import cached

NAME = "gapminder-life"
CREDIT = (
    "Life expectancy in 142 countries, with a family for each year. Free data from Gapminder "
    "(gapminder.org), in Jennifer Bryan's excerpt, as the plotly package carries it."
)


@cached
def gapminder() -> Dataset:
    """It is imported as a user's table would be."""
    from plotly import data

    from metaxfam_core.datasets.importing.options import ReadOptions
    from metaxfam_core.datasets.importing.tables.formats import read_table
    from metaxfam_core.datasets.importing.tables.roles import dataset_from_table

    table = read_table(data.gapminder().drop(columns=["iso_alpha", "iso_num"]), ReadOptions())
    dataset = dataset_from_table(table, "year", "lifeExp")
    return replace(dataset, name=NAME, about=dataset.about | {"credit": CREDIT})

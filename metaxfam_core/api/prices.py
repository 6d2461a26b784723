"""Reading the prices of families."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from metaxfam_core.api.exchange import known_names, table_from
from metaxfam_core.datasets.dataset import Dataset
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import Source
from metaxfam_core.errors import UserError

Prices: TypeAlias = Source | pd.DataFrame | Mapping[str, float]


def read_prices(source: Prices, dataset: Dataset, options: ReadOptions) -> dict[str, float]:
    """From a table of `family` and `price`. Any mistake is refused by its line."""
    if isinstance(source, Mapping):
        source = pd.DataFrame({"family": list(map(str, source)), "price": list(source.values())})
    table, prices = table_from(source, options), dict[str, float]()
    names = known_names(table, "family", dataset.families, dataset.family_label)
    for line, name, price in zip(table.frame.index, names, table.numbers("price"), strict=True):
        if np.isnan(price):
            raise UserError(f"{table.at(line)}: {name} has no price. Give one, or remove the row.")
        if not 0 <= price < np.inf:
            raise UserError(f"{table.at(line)}: a price cannot be {price:g}. Allowed: 0 or more.")
        if prices.setdefault(name, float(price)) != price:
            raise UserError(f"{table.at(line)}: an earlier line gives {name} another price.")
    return prices

"""Matrices of numbers as a table's columns, and the table of labels that lies beside them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.errors import UserError


def with_embeddings(table: Table, matrices: dict[str, np.ndarray]) -> Table:
    """A matrix X adds the columns X1, X2 and so on. No number is copied."""
    frame, embeddings = table.frame, dict(table.embeddings)
    for name, matrix in matrices.items():
        limits.check_table(
            len(matrix), frame.shape[1] + matrix.shape[1], table.name, limits.NUMBERS
        )
        numbered = (f"{name}{place + 1}" for place in range(matrix.shape[1]))
        embeddings[name] = values.unique_names([*frame.columns, *numbered])[frame.shape[1] :]
        added = pd.DataFrame(matrix, frame.index, embeddings[name], copy=False)
        frame = pd.concat([frame, added], axis=1)
    return replace(table, frame=frame, embeddings=embeddings)


def beside(inputs: Table, labels: Table) -> Table:
    """One table of both. Rows pair up by a column that names them in both, or else by position."""
    own = {values.folded(name): name for name in inputs.frame.columns}
    shared = {name: own[values.folded(name)] for name in labels.frame if values.folded(name) in own}
    ours, theirs = (table.frame for table in (inputs, labels))
    keys = [name for name, twin in shared.items() if inputs.column(twin).is_unique]
    key = next((name for name in keys if labels.column(name).is_unique), None)
    if key is not None:
        wanted = inputs.column(shared[key])
        places = pd.Index(labels.column(key)).get_indexer(wanted)
        if (places < 0).any():
            raise UserError(
                f"{labels.name} has no line with {wanted[places < 0].iloc[0][:60]!r} in column "
                f"{key!r}. Give it a line for each row of {inputs.name}; a label may be empty."
            )
        theirs = theirs.iloc[places]
    elif len(ours) != len(theirs):
        raise UserError(
            f"{inputs.name} has {len(ours):,} rows, but {labels.name} has {len(theirs):,}. Give "
            "one line for each row, in the same order, below a header."
        )
    else:
        for name, twin in shared.items():
            if len(odd := theirs.index[labels.column(name).array != inputs.column(twin).array]):
                raise UserError(
                    f"{labels.at(odd[0])}: column {name!r} differs from that of "
                    f"{inputs.name}. Put the rows in the same order, or rename the column."
                )
    ours = ours[[name for name in ours if name not in shared.values()]].set_axis(theirs.index)
    numeric = [name for name, dtype in ours.dtypes.items() if dtype.kind in "biuf"]
    embeddings = inputs.embeddings or {inputs.name.rpartition(".")[0]: numeric}
    embeddings = {name: [c for c in each if c in ours] for name, each in embeddings.items()}
    paired = "by position" if key is None else f"by the column {key!r}"
    return replace(
        labels,
        frame=pd.concat([theirs, ours], axis=1),
        how_read=labels.how_read | {"inputs": inputs.name, "rows paired": paired},
        notes=inputs.notes + labels.notes,
        manifest=None,
        embeddings=embeddings,
    )

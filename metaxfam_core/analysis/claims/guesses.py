"""Which column of a table of results is which, going by its name. A user can correct it."""

import re

from metaxfam_core.analysis.claims.rows import Columns
from metaxfam_core.datasets.importing.tables.columns import Table

# The first word that a column's name holds decides.
_WORDS = {
    "source": "source sources src train training families subset",
    "unseen": "unseen target tgt test",
    "score": "accuracy acc r2 f1 auc rmse mae mse error loss score",
    "model": "model backbone architecture classifier",
    "dataset": "dataset benchmark",
}
_LOWER_IS_BETTER = "cost|rmse|mae|mse|error|loss|dist(ance)?|mmd|wasserstein"
# Numbers that describe a row, and claim nothing.
_NO_CRITERION = "budget|constant|seed|run|fold|id|n|column"


def guessed_columns(table: Table) -> Columns:
    free, roles = list(table.frame.columns), {}
    for role, words in _WORDS.items():
        found = (name for word in words.split() for name in free if _has_word(name, word))
        roles[role] = next(found, "")
        free = [name for name in free if name != roles[role]]
    roles |= {role: role for role in ("target", "preprocessing") if role in free}
    criteria = [
        name
        for name in free
        if name not in roles.values()
        and not _has_word(name, _NO_CRITERION)
        and _is_numeric(table, name)
    ]
    lower = [name for name in (roles["score"], *criteria) if _has_word(name, _LOWER_IS_BETTER)]
    return Columns(**roles, criteria=criteria, lower_is_better=lower)


def _has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in re.split(r"[\W_]+", name.casefold()))


def _is_numeric(table: Table, name: str) -> bool:
    numbers, words = table.numbers_and_words(name)
    return bool(numbers.count() > len(words))

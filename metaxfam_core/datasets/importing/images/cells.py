"""Unit cells or images as they were read, and making a dataset of them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from metaxfam_core.cells.material import DEFAULT_MATERIAL, STIFFNESS_NAMES, Material
from metaxfam_core.datasets import own_rows
from metaxfam_core.datasets.dataset import Dataset, Given
from metaxfam_core.datasets.importing.assemble import assemble, choose_rows
from metaxfam_core.datasets.importing.images.labels import is_known
from metaxfam_core.datasets.importing.manifest import codes_of, restore
from metaxfam_core.datasets.importing.tables.values import folded, in_one_spelling, names_of
from metaxfam_core.datasets.importing.targets import Labels, as_classes
from metaxfam_core.errors import UserError, counted, listed, unknown_name

# The target that class folders give.
CLASS = "class"


@dataclass(frozen=True, eq=False)
class CellFiles:
    """One entry a cell in `cells` (y pointing up), `families`, `origins` and each of `labels`.

    `labels` and `doubts` are as in `Given`. `manifest` is present if the source is an exported
    dataset. With `images`, the cells are images as a dataset stores them.
    """

    source: str
    cells: np.ndarray
    families: np.ndarray
    origins: np.ndarray
    labels: dict[str, np.ndarray]
    how_read: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    manifest: dict[str, Any] | None = None
    images: bool = False
    doubts: dict[str, str] = field(default_factory=dict)

    @property
    def solvable(self) -> tuple[str, ...]:
        return () if self.images else STIFFNESS_NAMES

    def target_names(self, named: Sequence[str] = ()) -> list[str]:
        """Those `named`, or else the stiffnesses of cells and all that files gave values for."""
        own = [name for name in self.labels if name not in self.solvable]
        given = [name for name in own if self._is_usual_target(name)]
        if not named:
            return list(self.manifest["targets"]) if self.manifest else [*self.solvable, *given]
        spellings = {folded(name): name for name in [*self.solvable, *own]}
        for name in named:
            # Beside a labels file, a new name is more likely a slip than a plan.
            if not name.strip() or (given and folded(name) not in spellings):
                raise unknown_name("target", name, spellings.values())
        return list(dict.fromkeys(spellings.get(folded(name), name) for name in named))

    def _is_usual_target(self, name: str) -> bool:
        """Text is for images only, and not if it names the rows or repeats their families."""
        known = is_known(label := self.labels[name])
        if label.dtype != object or name in self.doubts or (self.images and name == CLASS):
            return bool(known.any())
        classes = len(set(label[known]))
        in_families = len(set(zip(label[known], self.families[known], strict=True)))
        is_varied = len(set(self.families[known])) < in_families and classes <= known.sum() / 2
        return self.images and bool(is_varied)

    def label(self, name: str) -> np.ndarray:
        return self.labels.get(name, np.full(len(self.cells), np.nan))

    def target(self, name: str, is_declared: bool, notes: list[str]) -> Labels:
        if name in self.doubts and not is_declared:
            raise UserError(self.doubts[name])
        label = self.label(name)
        if label.dtype == object:
            return as_classes(in_one_spelling(pd.Series(names_of(label)), "classes", notes), name)
        return as_classes(label, name) if is_declared else label

    def others(self, targets: Sequence[str], rows: np.ndarray) -> Given | None:
        """What the files said of these rows besides the targets, to be handed back with them."""
        frame = pd.DataFrame({name: c for name, c in self.labels.items() if name not in targets})
        return None if frame.empty else own_rows.keep(frame, pd.DataFrame(), rows)

    def unsolved(self, targets: Sequence[str]) -> np.ndarray:
        """Whether each cell lacks a stiffness that is among the targets."""
        known = [is_known(self.label(name)) for name in targets if name in self.solvable]
        return ~np.all([*known, np.ones(len(self.cells), bool)], axis=0) & (not self.manifest)


def dataset_from_cells(
    cell_files: CellFiles,
    material: Material = DEFAULT_MATERIAL,
    progress: Callable[[int, int], None] | None = None,
    targets: Sequence[str] = (),
    classes: Sequence[str] = (),
) -> Dataset:
    """Solves each stiffness that no file gave. `progress(done, total)` counts distinct cells.

    The labels that `classes` names are targets too, and their numbers stand for classes.
    """
    cells, families, manifest = cell_files.cells, cell_files.families, cell_files.manifest
    coded = cell_files.target_names(classes) if classes else []
    names = list(dict.fromkeys([*cell_files.target_names(targets), *coded]))
    if manifest and names == list(manifest["targets"]) and set(coded) <= set(manifest["classes"]):
        stored = [
            codes_of(label, manifest["classes"][name]) if name in manifest["classes"] else label
            for name, label in cell_files.labels.items()
            if name in names
        ]
        restored = restore(manifest, families, cells, np.array(stored))
        return replace(restored, given=cell_files.others(names, np.arange(len(cells))))
    if not names:
        raise UserError(
            f"{cell_files.source} gives its images no labels. Lay them out as "
            "family/class/picture, add a labels.csv, or name a target to label later."
        )
    notes = list(cell_files.notes)
    labels = {name: cell_files.target(name, name in coded, notes) for name in names}
    if wrong := [
        name for name in cell_files.solvable if isinstance(labels.get(name), pd.Categorical)
    ]:
        raise UserError(f"{listed(wrong)} must hold numbers, since that names a stiffness.")
    about: dict[str, Any] = {"source": cell_files.source, "how_read": cell_files.how_read}
    if unused := [name for name in cell_files.labels if name not in labels]:
        notes.append(f"Set aside the labels {listed(unused)}. Name one in --target to study it.")
    if (unsolved := cell_files.unsolved(list(labels))).any():
        from metaxfam_core.cells.homogenize import homogenize_all

        # With a stand-in target that always varies, too few families fail before the long solve.
        choose_rows(families, {"row": np.arange(len(cells), dtype=float)})
        solved = np.full((len(cells), len(STIFFNESS_NAMES)), np.nan)
        solved[unsolved] = homogenize_all(cells[unsolved], material, progress)
        for name, column in zip(STIFFNESS_NAMES, solved.T, strict=True):
            if name in labels:
                labels[name] = np.where(np.isfinite(labels[name]), labels[name], column)
        about["material"] = asdict(material)
        notes.append(
            f"Solved {counted(unsolved.sum(), 'cell')} for the stiffness that no file gave, in "
            f"{material.describe()}."
        )
    chosen = choose_rows(families, labels)
    origins = cell_files.origins[chosen.rows]
    # Across a gap one pixel wide, the void alone gives about its modulus times the cell's side.
    slack = min(10 * material.phases[0][0] * max(cells.shape[1:]), 1e-3 * material.young)
    axial = pd.DataFrame(labels).filter(sorted({"C11", "C22"} & {*cell_files.solvable}))
    if len(loose := origins[(axial < slack).any(axis=1).to_numpy()[chosen.rows]]):
        notes.append(
            f"Kept {counted(len(loose), 'cell')} carrying no load along x or y: "
            f"{listed(loose)}. If most carry none, try --invert."
        )
    kinds = {"images": cell_files.images, "given": cell_files.others(names, chosen.rows)}
    return assemble(chosen, cells[chosen.rows], origins, about, notes, **kinds)

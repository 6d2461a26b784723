"""The studies that a user has started: one file each in the workspace."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from metaxfam_core.errors import UserError
from metaxfam_core.storage import workspace
from metaxfam_core.study.plan import pool_of
from metaxfam_core.study.spec import Study, study_from_mapping


@dataclass(frozen=True)
class ListedStudy:
    """`old_pool` is the pool that it had before its dataset was replaced or deleted."""

    study: Study
    name: str
    created: float
    fresh: bool = False
    old_pool: str = ""

    @property
    def title(self) -> str:
        return self.name or f"{', '.join(self.study.models)} on {self.study.dataset}"

    @property
    def path(self) -> Path:
        return workspace.folder("studies") / f"{self.study.id}.json"

    @property
    def pool_now(self) -> str:
        """Its pool's id. Empty if its dataset is gone, damaged, or no longer fits it."""
        with suppress(UserError):
            return pool_of(self.study).id
        return ""

    @property
    def has_its_data(self) -> bool:
        return not self.old_pool or self.old_pool == self.pool_now

    def save(self) -> "ListedStudy":
        workspace.writable_folder("studies")
        workspace.write_unless_newer(self.path, vars(self) | {"study": self.study.to_mapping()})
        return self


def read_list() -> tuple[list[ListedStudy], list[str]]:
    """Newest first, and a sentence for each file that could not be read."""
    studies, problems = [], []
    for path in workspace.folder("studies").glob("*.json"):
        try:
            with suppress(FileNotFoundError):
                content = workspace.read_json(path)
                studies.append(ListedStudy(study_from_mapping(content.pop("study")), **content))
        except UserError as error:
            problems.append(str(error))
        except (KeyError, TypeError):
            problems.append(f"{path} is damaged. Delete it, or restore it from a backup.")
    return sorted(studies, key=lambda each: -each.created), problems

"""Test whether a transferability criterion measures the data or only the model."""

from importlib import import_module
from types import ModuleType
from typing import Any

# Loaded on first use, so that a command or worker imports only what it needs.
_PUBLIC = {
    "api.advice": ("recommend",),
    "api.checking": ("check",),
    "api.datasets": ("audit", "export_dataset", "generate"),
    "api.exchange": ("import_costs", "import_scores", "planned_subsets"),
    "api.forecasting": ("forecast",),
    "api.importing": ("homogenize", "import_arrays", "import_data"),
    "api.labelling": ("add_labels",),
    "api.picks": ("compare",),
    "api.prediction": ("predict",),
    "api.results": ("figure", "results", "write_report"),
    "api.storage": ("clear", "clear_study", "delete_dataset", "delete_study", "storage"),
    "api.studies": ("list_studies", "pause", "resume", "run"),
    "criteria.definition": ("CostPerFamily", "FamilyIndex", "criterion"),
    "datasets.pool": ("Pool", "per_pool"),
    "figures.printed": ("format_table",),
    "errors": ("UserError",),
    "models.registry": ("model",),
    "study.spec": ("Study",),
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = list(_MODULE_OF)


class _Storage(ModuleType):
    """`storage` names both a subpackage and a public function, so the subpackage can be called."""

    def __call__(self) -> Any:
        return __getattr__("storage")()


import_module(f"{__name__}.storage").__class__ = _Storage


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("metaxfam")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Model classes by name: the built-in ones, and those that users register."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from metaxfam_core.errors import UserError
from metaxfam_core.storage import plugins
from metaxfam_core.storage.digest import digest

Builder = TypeVar("Builder", bound=Callable[[int], Any])


@dataclass(frozen=True)
class ModelClass:
    """`build(seed)` gives an unfitted regressor; it is None for scores imported from elsewhere.
    `build_classifier(seed)` gives a classifier of integer codes. A user's model has only `build`,
    which serves either kind of target.

    `shortcut(pool, preprocessing, rows, labels, classes)` gives the estimator's predictions for the
    whole pool from work that subsets share, or None where it does not apply.

    Until a fit has been timed, `typical_seconds` guesses at one of 600 rows, with a few features
    and with 2,304. `binary_seconds` replaces it for a model with a fast path for pixels.
    """

    name: str
    label: str
    summary: str
    version: str
    build: Callable[[int], Any] | None = field(repr=False)
    images: bool = False
    compiled: bool = False
    typical_seconds: tuple[float, float] = (0.1, 1.0)
    binary_seconds: float = 0
    declared_version: str | None = None
    build_classifier: Callable[[int], Any] | None = field(default=None, repr=False)
    shortcut: Callable[..., Any] | None = field(default=None, repr=False)
    classes_only: bool = False

    @property
    def is_users(self) -> bool:
        return self.build is not None and self.name not in BUILT_IN

    def check_trainable(self) -> None:
        if self.build is None:
            raise UserError(
                f"{self.name} was trained elsewhere, so it cannot be trained on other rows."
            )


@dataclass(frozen=True)
class _Estimator:
    """Names a class without importing it, so that reading results never loads scikit-learn."""

    path: str
    parameters: dict[str, Any]

    def __call__(self, seed: int) -> Any:
        estimator = _call(self.path, **self.parameters)
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=seed)
        return estimator


def _call(path: str, *arguments: Any, **options: Any) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)(*arguments, **options)


def _built_in(
    name: str,
    label: str,
    summary: str,
    estimator: _Estimator,
    classifier: str,
    revision: int,
    shortcut: str | None = None,
    **traits: Any,
) -> ModelClass:
    """The `classifier` is in the estimator's module. It and the shortcut get the same parameters.

    Raise `revision` whenever predictions would have another distribution over seeds, as
    after a change of estimator or of a preprocessing.
    """
    module, version = estimator.path.rpartition(".")[0], digest(estimator.parameters, revision)
    traits["build_classifier"] = replace(estimator, path=f"{module}.{classifier}")
    traits["shortcut"] = shortcut and partial(_call, shortcut, **estimator.parameters)
    return ModelClass(name, label, summary, version, estimator, **traits)


BUILT_IN = {
    kind.name: kind
    for kind in (
        _built_in(
            "forest",
            "Random forest",
            "50 bootstrapped trees, 30% of the features tried at a split, 2 or more rows a leaf.",
            _Estimator(
                "metaxfam_core.models.forest.estimator.ForestRegressor",
                {"n_estimators": 50, "max_features": 0.3, "min_samples_leaf": 2},
            ),
            "ForestClassifier",
            revision=1,
            compiled=True,
            typical_seconds=(0.02, 0.6),
            binary_seconds=0.015,
        ),
        _built_in(
            "cnn",
            "CNN",
            "A convolutional network of 8, 16 and 32 channels, trained for 40 epochs.",
            _Estimator(
                "metaxfam_core.models.cnn.estimator.ConvolutionalRegressor",
                {"epochs": 40, "batch_size": 32, "learning_rate": 1e-3},
            ),
            "ConvolutionalClassifier",
            revision=1,
            images=True,
            compiled=True,
            typical_seconds=(0.02, 0.9),
            binary_seconds=0.6,
        ),
        _built_in(
            "ridge",
            "Ridge",
            "A linear model with a penalty of 1 on the squared weights.",
            _Estimator("sklearn.linear_model.Ridge", {"alpha": 1.0}),
            "RidgeClassifier",
            revision=1,
            shortcut="metaxfam_core.models.ridge.predict_pool",
            typical_seconds=(0.003, 0.05),
            binary_seconds=0.005,
        ),
        _built_in(
            "knn",
            "Nearest neighbours",
            "The mean label, or commonest class, of the five nearest training rows.",
            _Estimator("sklearn.neighbors.KNeighborsRegressor", {"n_neighbors": 5}),
            "KNeighborsClassifier",
            revision=1,
            shortcut="metaxfam_core.models.neighbours.predict_pool",
            typical_seconds=(0.01, 0.2),
            binary_seconds=0.005,
        ),
        _built_in(
            "mlp",
            "MLP",
            "A dense network with one hidden layer of 64 units, trained for up to 200 epochs.",
            _Estimator(
                "metaxfam_core.models.mlp.DenseRegressor", {"hidden_units": 64, "epochs": 200}
            ),
            "DenseClassifier",
            revision=1,
            compiled=True,
            typical_seconds=(0.05, 0.3),
        ),
        _built_in(
            "boosting",
            "Boosted trees",
            "100 rounds of gradient-boosted trees of up to 15 leaves.",
            _Estimator(
                "metaxfam_core.models.forest.boosting.BoostingRegressor",
                {
                    "max_leaf_nodes": 15,
                    "min_samples_leaf": 5,
                    "max_features": 0.3,
                    "early_stopping": False,
                },
            ),
            "BoostingClassifier",
            revision=1,
            compiled=True,
            typical_seconds=(0.15, 2.0),
            binary_seconds=0.04,
        ),
    )
}


def model(
    label: str | None = None,
    images: bool = False,
    version: str | int | None = None,
    classes: bool = False,
) -> Callable[[Builder], Builder]:
    """Register a function that takes a seed and returns a scikit-learn-style estimator.

    The model is named after the function. With `images`, it gets (rows, height, width) arrays.
    With `version`, stored fits are trusted until it or the source changes, and none is refitted.
    `classes` declares a classifier, so that a study of numbers refuses it before any fit.
    """

    def register(build: Builder) -> Builder:
        name = build.__name__
        if name in BUILT_IN:
            raise UserError(f"{name!r} is a built-in model. Give yours another name.")
        summary = " ".join((build.__doc__ or "Your own model.").split())
        entry = ModelClass(name, label or name, summary, "", build, images, classes_only=classes)
        plugins.register(replace(entry, declared_version=None if version is None else str(version)))
        return build

    return register


def needs_classes(name: str, target: str = "") -> UserError:
    named = f" {target!r}" if target else ""
    return UserError(
        f"{name} is a classifier, and the target{named} holds numbers, "
        "which are scored by R². If they stand for classes, import the data again "
        "and name it in --classes."
    )


def trainable_models(plugin_paths: Iterable[str] = ()) -> dict[str, ModelClass]:
    return BUILT_IN | plugins.registered(ModelClass, plugin_paths)

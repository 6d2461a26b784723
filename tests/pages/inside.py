"""What the browser tests need of the core that its public functions do not offer."""

from contextlib import ExitStack, contextmanager

from metaxfam_core.api import progress, storage, studies
from metaxfam_core.datasets import library
from metaxfam_core.execution import queue
from metaxfam_core.storage import fit_store
from metaxfam_core.study import spec
from tests.analysis.planted import noise, plant
from tests.support import wait_until

as_study, built_in_studies, plan = spec.as_study, spec.built_in_studies, studies.plan
dataset_names, load_dataset = library.dataset_names, library.load_dataset
store_revisions = fit_store.revisions


def add_study(study, name=""):
    """Lists it without starting it, and gives its id."""
    return studies.add(plan(study), name).study.id


def failures(study):
    return list(progress.failures_table(plan(study)).itertuples(index=False))


def plant_noise(study, families):
    plant(plan(study), noise(0, families))


def replace_dataset(dataset):
    storage.save_dataset(dataset, replace=True)


def stored_count(study):
    return progress.outlook(plan(study)).done


def datasets_with_fits():
    return {group.dataset for group in storage.stored_fits()}


def queued_subsets(dataset=None):
    """For each queued request, the subsets that it names. A whole study names none."""
    requests = queue.pending().values()
    own = (each for each in requests if dataset in (None, each.study.dataset))
    return [tuple(rows.families for rows in each.rows) for each in own]


def empty_the_queue():
    for name in queue.pending():
        queue.withdraw(name)


def worker_pid():
    return queue.read_status().pid


@contextmanager
def in_the_workers_place():
    """Meanwhile, whatever is queued stays queued."""
    with ExitStack() as stack:
        wait_until(lambda: stack.enter_context(queue.worker_lock()))
        yield

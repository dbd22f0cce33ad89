"""The only code that touches `datasets/`."""

from databuild.store.choose import load_version, open_dataset
from databuild.store.dataset import Dataset, Version, list_datasets
from databuild.store.records.intake_log import Intake

__all__ = ["Dataset", "Intake", "Version", "list_datasets", "load_version", "open_dataset"]

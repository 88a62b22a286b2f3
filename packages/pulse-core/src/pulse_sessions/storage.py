"""For plugins that keep files of their own."""

from pulse_sessions._outputs import check_output
from pulse_sessions._reading.places import harness_folder_of
from pulse_sessions._settings import config_folder, data_folder
from pulse_sessions._store.database import open_database, transaction
from pulse_sessions._store.files import atomic_file, write_atomic

__all__ = [
    "atomic_file",
    "check_output",
    "config_folder",
    "data_folder",
    "harness_folder_of",
    "open_database",
    "transaction",
    "write_atomic",
]

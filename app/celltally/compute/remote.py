"""A task as it reaches a cluster's worker. It is light, since the scheduler imports it too."""

import pickle
import socket
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from celltally.compute.threads import use_one_thread
from celltally.storage.folder import DataFolder

# Another version of one of these may measure or classify a cell differently.
DECISIVE = ("celltally", "numpy", "scipy", "scikit-image", "scikit-learn")


class ClusterError(Exception):
    """The cluster is at fault and not the input, so another try may work."""


@dataclass(frozen=True)
class Parcel:
    """The task and its result travel pickled, as to a local process, so Dask alters neither."""

    folder: DataFolder
    identity: str | None
    versions: dict[str, str]
    task: bytes

    def open(self) -> bytes:
        self._check_folder()
        self._check_versions()
        use_one_thread()
        return pickle.dumps(pickle.loads(self.task)())

    def _check_folder(self) -> None:
        with suppress(OSError):
            if self.folder.identity() == self.identity and self.folder.is_writable():
                return
        raise ClusterError(
            f"The cluster's worker on {socket.gethostname()} cannot use the data folder. "
            "Every worker must be able to read and write it at the same path as the server."
        )

    def _check_versions(self) -> None:
        for name, here in versions().items():
            if self.versions[name] != here:
                raise ClusterError(
                    f"The cluster's worker on {socket.gethostname()} has {name} {here}, "
                    f"and the server has {self.versions[name]}. Install the same on both."
                )


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in DECISIVE}

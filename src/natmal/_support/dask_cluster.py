"""Reaching a Dask cluster, and running work on it."""

import contextlib
import uuid
import weakref
from collections.abc import Callable
from typing import Any

from natmal.errors import ClusterError, import_extra

_WORKER_TIMEOUT = 60  # seconds for which a cluster may have no worker


def _close(client: Any) -> None:
    with contextlib.suppress(Exception):  # the scheduler may be gone
        client.close()


class Cluster:
    """``client`` is a Dask client, or a scheduler's address; that connection is closed with this object.

    All work is pure functions of what the scheduler holds, so Dask does again whatever a lost worker had.
    """

    def __init__(self, client: Any) -> None:
        self._dask = import_extra("distributed", "cluster")
        try:
            self._client = self._dask.Client(client, set_as_default=False) if isinstance(client, str) else client
            if isinstance(client, str):
                weakref.finalize(self, _close, self._client)
            self._client.wait_for_workers(1, _WORKER_TIMEOUT)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise ClusterError(f"The Dask cluster at {client} cannot be used: {error}") from error
        # A worker's address for each of its threads.
        self.places = [worker for worker, threads in sorted(self._client.nthreads().items()) for _ in range(threads)]

    def submit(self, function: Callable[..., Any], *arguments: Any, place: str | None = None) -> Any:
        """A future. Arguments that are futures reach the function as their results.

        ``place`` is the worker to prefer.
        """
        where = {"workers": [place], "allow_other_workers": True} if place else {}
        packed = [each if isinstance(each, self._dask.Future) else _Opaque(each) for each in arguments]
        # Large arguments are meant: a task that holds its own can be run again if a worker is lost.
        with import_extra("dask", "cluster").config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self._client.submit(_call, function, *packed, key=f"natmal-{uuid.uuid4().hex}", **where)

    def result(self, future: Any) -> Any:
        """Wait for a future, for as long as the cluster has a worker."""
        while True:
            try:
                return future.result(_WORKER_TIMEOUT)
            except TimeoutError:
                if not self._client.nthreads():
                    raise ClusterError("The cluster has lost all of its workers") from None
            except (self._dask.KilledWorker, self._dask.client.FutureCancelledError) as error:
                raise ClusterError(f"The cluster failed: {str(error).splitlines()[0]}") from error


class _Opaque:
    """An argument that Dask is not to look into: it would take tuples and lists for graphs."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*(each.value if isinstance(each, _Opaque) else each for each in arguments))

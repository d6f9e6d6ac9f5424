"""Runs tasks on a Dask cluster.

Tasks, items and results travel as bytes between functions of the standard library. So the scheduler needs no
bayescli, and Dask does not search our tuples for tasks of its own.
"""

import logging
import operator
import pickle
import pkgutil
import re
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from bayescli import __version__
from bayescli.errors import BayesError, InputError

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 3.0
WORKER_SECONDS = 5.0  # with no worker, a task would wait for ever

_INSTALL = '`pip install ".[cluster]"`'
_SAME_VERSIONS = "install the same versions of Python and Dask here, on the scheduler and on every worker"

_mismatches: dict[str, str] = {}  # by address, the packages whose versions differ across the cluster
_clients: dict[str, Any] = {}  # by address, since one command may run many rounds of tasks


@contextmanager
def cluster_pool(task: Callable[[T], R], address: str) -> Iterator[tuple[Callable[[T], Callable[[], R]], int]]:
    """A function that starts the task on an item on some worker, and how many the workers can run at once."""
    client = _connected(address)
    from cloudpickle import dumps

    def start(item: T) -> Callable[[], R]:
        with _explained(address):
            future = client.submit(operator.call, shared, dumps(item), pure=False)
        return partial(_result, client, address, future)

    with _explained(address):
        threads = _threads(client, address)
        _check_workers(client)
        # Unlike scattered data, the result of a task is made again if the workers that hold it die.
        shared = client.submit(pickle.loads, dumps(partial(_attempt, task)), pure=False)
    yield start, threads


def _attempt(task: Callable[[T], R], item: bytes) -> bytes:
    """Runs on a worker. An error in the user's input is a result like any other."""
    from cloudpickle import dumps

    try:
        return bytes(dumps((task(pickle.loads(item)), None)))
    except (BayesError, MemoryError) as error:
        return bytes(dumps((None, error)))


def _result(client: Any, address: str, future: Any) -> Any:
    """Waits for a task, for as long as the scheduler has workers."""
    with _explained(address):
        while True:
            with suppress(TimeoutError):
                outcome = future.result(timeout=1)
                break
            _threads(client, address)
    value, error = pickle.loads(outcome)
    if error:
        raise error
    return value


def _connected(address: str) -> Any:
    """A client of the scheduler at an address. Versions that differ across the cluster give a warning."""
    if address in _clients and _clients[address].status == "running":
        return _clients[address]
    try:
        from distributed import Client
        from distributed.versions import VersionMismatchWarning
    except ImportError:
        message = "--cluster needs Dask, which is not installed"
        raise InputError("cluster", message, f"run {_INSTALL} in your clone of bayes") from None
    # Whatever goes wrong is reported once, in our words.
    for logger in ("distributed", "distributed.client"):  # Dask gives each a level of its own
        logging.getLogger(logger).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module="distributed")
    _check_address(address)
    connect: Any = Client
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", VersionMismatchWarning)
        try:
            client = connect(address, timeout=CONNECT_SECONDS, set_as_default=False, name="bayes")
        except (OSError, AssertionError):
            remedy = "start one with `dask scheduler`, and give the address that it prints"
            raise InputError("cluster", f"no Dask scheduler answers at {address}", remedy) from None
        except Exception as error:
            message = f"cannot talk to the scheduler at {address}: {error}"
            raise InputError("cluster", message, _SAME_VERSIONS) from None
    _clients[address] = client
    _mismatches[address] = "; ".join(
        _differences(str(w.message)) for w in caught if w.category is VersionMismatchWarning
    )
    if _mismatches[address]:
        warnings.warn(f"versions differ across the cluster: {_mismatches[address]}", stacklevel=1)
    return _clients[address]


def _check_address(address: str) -> None:
    from distributed.comm.addressing import get_address_host_port

    try:
        get_address_host_port(address, strict=False)
    except (ValueError, TypeError) as error:
        message = f"cannot use `{address}` as the address of a scheduler: {error}"
        raise InputError("cluster", message, "write it as tcp://HOST:PORT") from None


def _differences(table: str) -> str:
    """Dask's table of versions that differ, on one line."""
    rows = re.findall(r"(?m)^\| (\S+) +\| (\S+) +\| (\S+) +\| (.*?) +\|$", table)[1:]
    return "; ".join("{} is {} here, {} on the scheduler and {} on the workers".format(*row) for row in rows)


def _threads(client: Any, address: str) -> int:
    """How many tasks the workers can run at once, after a short wait for some to join."""
    deadline = time.monotonic() + WORKER_SECONDS
    while not (threads := sum(client.nthreads(callback_timeout=WORKER_SECONDS).values())):
        if time.monotonic() > deadline:
            message = f"the scheduler at {address} has no workers"
            raise InputError("cluster", message, f"start some with `dask worker {address}`")
        time.sleep(0.1)
    return int(threads)


def _check_workers(client: Any) -> None:
    for worker, found in client.run(pkgutil.resolve_name, "bayescli:__version__", on_error="return").items():
        if isinstance(found, ImportError) or (isinstance(found, str) and found != __version__):
            has = f"has bayescli {found}" if isinstance(found, str) else "does not have bayescli"
            raise _unfit(f"the worker at {worker} {has}")


def _unfit(message: str) -> InputError:
    return InputError("cluster", message, f"for every worker, run {_INSTALL} in a clone of bayes {__version__}")


@contextmanager
def _explained(address: str) -> Iterator[None]:
    """Turns the failures of a cluster into errors that name the cause and a remedy."""
    from distributed import KilledWorker

    try:
        yield
    except BayesError:
        raise
    except ImportError as error:  # from a worker that joined later
        raise _unfit(f"a worker cannot run bayescli: {error}") from None
    except KilledWorker:
        message = "every worker that took one part of the job died, perhaps for lack of memory"
        raise InputError("cluster", message, "set --memory below what one thread of a worker may use") from None
    except Exception as error:
        if differences := _mismatches.get(address):
            message = f"the cluster failed ({type(error).__name__}), and its versions differ: {differences}"
            raise InputError("cluster", message, _SAME_VERSIONS) from None
        if not isinstance(error, OSError | CancelledError) and _clients[address].status == "running":
            raise
        message = f"lost the connection to the scheduler at {address}"
        raise InputError("cluster", message, "start it again, and repeat the command") from None

"""A progress bar on standard error, which appears only once the work has proved long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

_DELAY_SECONDS, _REFRESH_SECONDS = 0.7, 0.1


@contextmanager
def progress_bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each amount done. Another thread draws the bar, and only then imports rich."""
    done, finished = 0.0, Event()

    def advance(amount: float) -> None:
        nonlocal done
        done += amount

    def draw() -> None:
        if finished.wait(_DELAY_SECONDS):
            return
        from rich import progress
        from rich.console import Console

        columns = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn(20)]
        columns += [progress.TaskProgressColumn(), progress.TimeElapsedColumn()]
        if total:  # by the pace of the work so far, which corrects any prediction in the label
            columns += [progress.TextColumn("left:"), progress.TimeRemainingColumn()]
        with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            while not finished.wait(_REFRESH_SECONDS):
                bar.update(task, completed=done)

    thread = Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield advance
    finally:
        finished.set()
        thread.join()

"""The progress bar, on standard error."""

from rich.progress import Progress, TimeElapsedColumn

from .tables import console


def progress_bar(shown: bool) -> Progress:
    return Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=console(stderr=True),
        disable=not shown,
        redirect_stdout=False,
        refresh_per_second=4,
    )

"""`report`: one page on finished experiments."""

from collections.abc import Mapping
from os.path import commonpath
from pathlib import Path

from ..errors import InputError
from .folder import CONFIG, FIGURES, REPORT, check_free, load
from .ranking import Ranking, rank
from .result import Result


def report(
    *experiments: str | Path | Result, out: str | Path | None = None, rank_by: str | None = None
) -> Ranking | None:
    """Write `report.html` on run folders or results, and return the ranking in it.

    A lone folder's report goes into that folder, unless `out` names another.
    """
    from .report.page import write_report  # Matplotlib takes a while to import

    if not experiments or not all(isinstance(x, str | Path | Result) for x in experiments):
        raise InputError("report needs run folders or results, each as an argument of its own")
    results = _named(experiments)
    ranking = rank(results, rank_by)
    own = (
        experiments[0] if len(experiments) == 1 and not isinstance(experiments[0], Result) else None
    )
    if not (target := out or own):
        raise InputError("this report needs a folder of its own: give out")
    folder = Path(target).expanduser()
    if not (own and folder.resolve() == Path(own).expanduser().resolve()):
        check_free(folder, [CONFIG, REPORT, FIGURES])
    write_report(results, ranking, folder)
    return ranking


def _named(experiments: tuple[str | Path | Result, ...]) -> Mapping[str, Result]:
    """Folders go by as much of their paths as tells them apart."""
    paths = [Path(e).expanduser().resolve() for e in experiments if not isinstance(e, Result)]
    if len({*paths}) < len(paths):
        raise InputError("a folder is named twice")
    root = commonpath([path.parent for path in paths]) if paths else ""
    names = (str(path.relative_to(root)) for path in paths)
    return dict(
        (f"result {number}", given) if isinstance(given, Result) else (next(names), load(given))
        for number, given in enumerate(experiments, 1)
    )

"""The page: one file that holds its own figures, with a PDF of each beside it."""

import re
from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any

import jinja2
from matplotlib import rc_context
from matplotlib.figure import Figure

from .. import config_file
from ..files import write
from ..folder import FIGURES, REPORT
from ..ranking import Ranking, Setting, settings_of
from ..result import Result
from ..tables import RANKING_HEADERS, percent, ranking_rows, ranking_title, verdict
from .figures import CURVES_SHOWN, curves_figure, heat_map, ranking_figure
from .policy import policy_figure

ROWS_SHOWN = 200
PAIRS_SHOWN = 8


def write_report(results: Mapping[str, Result], ranking: Ranking | None, out: Path) -> None:
    settings = [place.setting for place in ranking.places] if ranking else settings_of(results)
    (out / FIGURES).mkdir(parents=True, exist_ok=True)
    figures = {
        name: _saved(figure, out / FIGURES / f"{name}.pdf")
        for name, figure in _figures(settings, ranking).items()
        if figure
    }
    page = jinja2.Template(
        files(__package__).joinpath("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    ).render(
        title=" and ".join(results),
        runs=sum(len(result.runs) for result in results.values()),
        settings=settings,
        ranking=ranking and _ranking_parts(ranking),
        figures=figures,
        curves_shown=min(CURVES_SHOWN, len(settings)),
        folder=FIGURES,
        configs={name: config_file.dumps(own.config).decode() for name, own in results.items()},
    )
    write(out / REPORT, page.encode())


def _figures(settings: list[Setting], ranking: Ranking | None) -> dict[str, Figure | None]:
    metrics = [m for s in settings[:CURVES_SHOWN] for m in s.batch.curves if "/" not in m]
    figures: dict[str, Figure | None] = {
        "curves_" + re.sub(r"\W", "_", metric): curves_figure(settings, metric)
        for metric in dict.fromkeys(metrics)
    }
    if ranking and len(settings) > 1:
        figures |= {"ranking": ranking_figure(ranking), "heat_map": heat_map(ranking)}
    return figures | {"policy": policy_figure(settings[0], ranking)}


def _saved(figure: Figure, pdf: Path) -> str:
    """The figure as an image's address. Journals refuse Matplotlib's default PDF fonts."""
    drawn = {"pdf": BytesIO(), "svg": BytesIO()}
    with rc_context({"pdf.fonttype": 42}):
        for kind, file in drawn.items():
            figure.savefig(file, format=kind)
            figure.set_layout_engine("none")  # it is laid out now
    write(pdf, drawn["pdf"].getvalue())
    return f"data:image/svg+xml;base64,{b64encode(drawn['svg'].getvalue()).decode()}"


def _ranking_parts(ranking: Ranking) -> dict[str, Any]:
    top = [place.setting for place in ranking.places[:PAIRS_SHOWN]]
    pairs = [["" if a is b else percent(ranking.beats(a, b)) for b in top] for a in top]
    return {
        "title": ranking_title(ranking),
        "verdict": verdict(ranking),
        "headers": RANKING_HEADERS,
        "rows": ranking_rows(ranking, ROWS_SHOWN),
        "pairs": pairs if ranking.places[0].best >= 0 else [],
    }

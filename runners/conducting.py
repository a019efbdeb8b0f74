"""Seeing a study through: its shards run, their reports are gathered, and the folder is filled."""

import logging
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import cache, partial
from itertools import chain
from pathlib import Path
from reprlib import repr as abbreviated
from typing import TYPE_CHECKING

from ..errors import WorkerError
from . import folder
from .combined import joined
from .files import write
from .folder import About, Manifest
from .gathering import Gatherer, Report
from .inputs import storable_inputs
from .progress import progress_bar
from .ranking import rank, settings_of
from .resources import lanes
from .result import Result
from .result_file import save_batches, save_table
from .shard import Shard, reports, saved_report
from .study import Study
from .workers import side_by_side, traced

if TYPE_CHECKING:
    from .board import Board

News = tuple[int, Report | Exception]  # of the shard with this number


def conduct(study: Study, out: Path | None, progress: bool, begun: About | None = None) -> Result:
    """With `begun`, the folder exists and the caller holds it."""
    bar = progress_bar(progress)
    task = bar.add_task("Compiling, once", total=None)
    with ExitStack() as holding, ExitStack() as stack:
        show_bar = cache(lambda: stack.enter_context(bar))  # not before the input has passed
        study = study.fitted(out, on_compile=show_bar)
        gatherers = [Gatherer(batch) for batch in study.batches]
        shards = _shards(study, out)
        shares = dict.fromkeys(shards, 0.0)  # of its runs, done

        def take(number: int, report: Report) -> None:
            piece = study.pieces[number]
            gatherers[piece.batch].add(piece.runs, report)
            end = study.batches[piece.batch].points[-1]
            shares[number] = (piece.stop - piece.first) * report.reached / end
            bar.update(task, completed=sum(shares.values()))
            if report.tables:
                del shards[number]

        for shard in [*shards.values()] if begun else []:  # all are checked before any change
            if report := saved_report(shard):
                take(shard.number, report)
        cluster = board = None
        if out and study.options.cluster:
            from .cluster import Cluster

            cluster = Cluster(study, out / folder.JOBS)
        if out:
            from .board import Board  # TensorBoard takes a while to import

            _write_manifest(study, out, begun)
            if not begun:
                holding.enter_context(folder.held(out))
            board = Board(out / folder.BOARD, gatherers, study.options)

        runs = sum(gatherer.runs for gatherer in gatherers)
        routes = ", ".join(dict.fromkeys(batch.route for batch in study.batches))
        bar.update(
            task, description=f"Training {runs:,} run{'s' * (runs > 1)} ({routes})", total=runs
        )
        show_bar()
        failures = {}
        source = cluster.news([*shards.values()]) if cluster else _local_news(study, dict(shards))
        for number, news in stack.enter_context(closing(source)):
            if isinstance(news, Report):
                take(number, news)
            elif not out or len(study.pieces) == 1:
                raise news
            else:
                failures[number] = news
                logging.getLogger("tabrl").warning(f"{_name(study, number)} failed: {_line(news)}")
            if board:
                board.log_now_and_then()
        stack.close()
        if failures and board:
            board.log()
            raise _failure(study, failures) from next(iter(failures.values()))

        result = joined([gatherer.result() for gatherer in gatherers])
        if diverged := result.diverged:
            logging.getLogger("tabrl").warning(
                f"These runs diverged, so their results are NaN: {abbreviated(diverged)}"
            )
        if out and board:
            _finish(result, out, board, study.options.report)
        return result


def _finish(result: Result, out: Path, board: "Board", with_report: bool) -> None:
    save_batches(out / folder.RESULT, result)
    save_table(out / folder.TABLE, result)
    results = {out.absolute().name: result}
    settings, ranking = settings_of(results), rank(results)
    numbers = {setting.name: number for number, setting in enumerate(settings)}
    in_order = [place.setting for place in ranking.places] if ranking else settings
    board.show([numbers[setting.name] for setting in in_order])
    board.log()
    shown = {numbers[s.name]: s for s in in_order if numbers[s.name] in board.files}
    for number, setting in shown.items():
        board.log_final(number, "learner/greedy_return", setting.finals("greedy_return").mean())
    if with_report:
        from .pictures import log_pictures  # Matplotlib takes a while to import
        from .report.page import write_report

        log_pictures(board, shown, ranking)
        write_report(results, ranking, out)


def _shards(study: Study, out: Path | None) -> dict[int, Shard]:
    return {
        number: Shard(
            number,
            study.batches[piece.batch].part(piece.runs),
            out and folder.checkpoint(out.absolute(), number),
            study.options.checkpoint_every,
            alone=len(study.pieces) == 1,
        )
        for number, piece in enumerate(study.pieces)
    }


def _write_manifest(study: Study, out: Path, begun: About | None) -> None:
    configs = [batch.config for batch in study.batches]
    if begun:
        write(out / folder.CONFIG, Manifest(configs, begun).dumps())
        return
    about = About(
        routes=[batch.route for batch in study.batches],
        labels=[batch.label for batch in study.batches],
        shards=[*study.pieces],
        spaced_automatically=[n for n, own in enumerate(study.batches) if own.spaced_automatically],
        directory=str(Path.cwd()),
        code=study.code,
        device=folder.device_name(study.batches[0].device),
        versions=folder.versions(),
    )
    folder.create(out, Manifest(configs, about), [*map(storable_inputs, study.batches)])


def _local_news(study: Study, shards: dict[int, Shard]) -> Generator[News, None, None]:
    taken = lanes(study.batches, {number: study.pieces[number] for number in shards}, study.workers)
    jobs = [partial(in_turn, [shards[n] for n in own], place) for place, own in enumerate(taken)]
    ended = set()
    try:
        with closing(side_by_side(jobs)) as items:
            for _, (number, news) in items:
                ended |= {number} if isinstance(news, Exception) or news.tables else set()
                yield number, news
    except WorkerError as error:
        number = next(
            chain((n for n in taken[error.worker] if n not in ended), taken[error.worker])
        )
        raise WorkerError(f"{_name(study, number)} failed: {error}") from None


def in_turn(shards: list[Shard], worker: int) -> Iterator[News]:
    """One shard's failure does not keep the others from their turn."""
    for shard in shards:
        try:
            with closing(reports(shard.on_its_device(worker))) as own:
                for report in own:
                    yield shard.number, report
        except Exception as error:
            yield shard.number, traced(error)


def _name(study: Study, number: int) -> str:
    batch, first, stop = study.pieces[number]
    earlier = sum(len(own.records) for own in study.batches[:batch])
    return f"shard {number} (runs {earlier + first} to {earlier + stop - 1})"


def _line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0]


def _failure(study: Study, failures: dict[int, Exception]) -> WorkerError:
    names = ", ".join(_name(study, number) for number in sorted(failures)[:5])
    more = f" and {len(failures) - 5} more" if len(failures) > 5 else ""
    cause = _line(failures[min(failures)])
    return WorkerError(f"{names}{more} failed, and `tabrl resume` redoes only that: {cause}")

"""The `tabrl` command. It imports torch only once a command runs, so that help comes at once."""

import json
import re
import signal
import sys
from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction
from functools import partial
from importlib.metadata import version
from typing import Any, NoReturn

SETTINGS_HELP = """Any other flag is a setting or a part of the learner, such as --alpha, --epsilon,
--gamma, --q-init, --solver or --schedule. Several values are swept: --alpha 0.001 0.01. A range is
drawn from: --alpha log-uniform:0.001:1 --samples 20. A dot reaches inside the env, a learning
opponent or the cluster: --env.draw 0.05, --opponent.epsilon 0.1, --cluster.partition gpu."""
OPEN_ENDED = "train", "run", "resume", "solve"  # commands whose flags cannot all be listed


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, argument_default=SUPPRESS, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tabrl: error: {message}\n")


class _Setting(Action):
    """One value stands alone and several form a list, as in Python."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if hasattr(namespace, self.dest):
            parser.error(f"{flag} is given twice; to sweep it, write its values after one {flag}")
        if self.dest.startswith("env."):  # a list in one word is one value
            values = [tuple(value) if isinstance(value, list) else value for value in values]
        setattr(namespace, self.dest, values if len(values) > 1 else values[0])


def _value(text: str) -> Any:
    """A number, a list, `true`, `false` or `none` in any letter case. Anything else is text."""
    word = {"true": "true", "false": "false", "none": "null"}.get(text.lower(), text)
    try:
        return json.loads(re.sub(r"^(-?)\.(?=\d)", r"\g<1>0.", word))
    except ValueError:
        return text


def _add_train(command: ArgumentParser, needs_env: bool) -> None:
    add = command.add_argument
    swept = partial(add, nargs="+", action=_Setting)
    swept("--env", required=needs_env, help="a built-in name, a Gymnasium id, or a file")
    swept("--learner", help="minimax-q (default), q, another built-in name, or FILE.py:NAME")
    swept("--preset", type=_value, help="a named set of flags: blended or hunter")
    swept("--opponent", help="random (default), optimal, self, a learner, or a run folder")
    swept("--seat", help="the learner's: row (default) or col")
    seeds = command.add_mutually_exclusive_group()
    seeds.add_argument("--seeds", metavar="COUNT", help="use seeds 0 to COUNT - 1 (default: 1)")
    seeds.add_argument("--seed", dest="seeds", metavar="SEED", nargs="+", help="use these seeds")
    add("--settings", type=_value, metavar="JSON", help="combinations: '[{\"alpha\": 0.1}, ...]'")
    add("--batches", type=_value, metavar="JSON", help="the same, each with its own sweep")
    add("--samples", metavar="COUNT", help="settings to draw from the ranges")
    add("--sample-seed", metavar="SEED", help="of those draws (default: 0)")
    swept("--num-envs", type=_value, metavar="COUNT", help="envs for each table (default: 1)")
    add("--eval-every", type=_value, metavar="STEPS", help="between the points of the curves")
    add("--eval-episodes", metavar="COUNT", help="that each run plays for its greedy_return")
    add("--metrics", nargs="*", metavar="NAME", help="the curves to measure (default: all)")
    add("--q-curves", nargs="+", type=_value, metavar="STATE", help="record Q of these states")
    add("--route", help="auto (default), eager, compiled or cuda-graph")
    add("--resume", action="store_true", help="go on with this run if --out holds it")
    _add_running(command)


def _add_running(command: ArgumentParser) -> None:
    """The flags that a resume may change."""
    add = command.add_argument
    add("--steps", type=_value, help="transitions per run (at first, 1000000)")
    add("--episodes", type=_value, help="episodes per run, in place of --steps")
    _add_device(command)
    add("--workers", metavar="COUNT", help="processes or jobs that share the runs (default: auto)")
    add("--cluster", type=_value, help="slurm, local or none: run the shards through submitit")
    add("--checkpoint-every", metavar="SECONDS", help="(default: 60)")
    add("--board-settings", metavar="COUNT", help="settings in TensorBoard (default: 32)")
    add("--board-seeds", metavar="COUNT", help="single seeds in TensorBoard (default: 0)")
    _add_rank_by(command)
    add("--report", action=BooleanOptionalAction, help="write report.html (default: yes)")
    add("--json", action="store_true", help="print the runs as JSON")


def _add_rank_by(command: ArgumentParser) -> None:
    command.add_argument(
        "--rank-by", metavar="METRIC", help="(default: exploitability, or else greedy_return)"
    )


def _add_solve(command: ArgumentParser) -> None:
    add = command.add_argument
    add("source", metavar="GAME", help="a matrix in CSV, TSV, text or .npy, or a finite env")
    add("--solver", help="auto (default), exact or cvxpylayers")
    add("--labels", help="none, rows, columns or both, if the file leaves it unclear")
    add("--decimal", metavar="MARK", help=". or , if the file leaves it unclear")
    add("--gamma", help="for an env, which also takes --env.NAME (default: 0.9)")
    add("--json", action="store_true", help="print the solution as JSON")


def _add_device(command: ArgumentParser) -> None:
    command.add_argument("--device", help="auto (default), cpu, cuda or cuda:N")


def _parse(argv: list[str]) -> dict[str, Any]:
    parser = _Parser(prog="tabrl", description="Tabular and fuzzy reinforcement learning, batched.")
    parser.add_argument("--version", action="version", version=f"tabrl {version('tabrl')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, **options: Any) -> ArgumentParser:
        return commands.add_parser(
            name, help=purpose, description=purpose[0].upper() + purpose[1:], **options
        )

    reproduce = command("reproduce", "redo a paper over many seeds")
    papers = reproduce.add_subparsers(dest="paper", required=True, metavar="PAPER")
    four_cell = papers.add_parser("four-cell", help="minimax-Q on the four-cell game")
    soccer = papers.add_parser("soccer", help="Littman's soccer")
    for game, seeds in ((four_cell, 32), (soccer, 16)):
        game.add_argument("--seeds", metavar="COUNT", help=f"(default: {seeds})")
        game.add_argument("--steps", type=_value, help="per run (default: the paper's 1000000)")
        _add_device(game)
    pacman = papers.add_parser("pacman", help="UCB fuzzy Q-learning on Ms. Pac-Man")
    pacman.add_argument("--seeds", metavar="COUNT", help="(default: 4)")
    pacman.add_argument("--episodes", help="training games per run (default: 30)")

    train = command("train", "train a batch of runs", epilog=SETTINGS_HELP)
    _add_train(train, needs_env=True)
    run = command("run", "train by a TOML file of keywords, which flags override")
    run.add_argument("file", metavar="FILE")
    _add_train(run, needs_env=False)
    for writer in (four_cell, soccer, pacman, train, run):
        writer.add_argument("--out", metavar="DIR", help="(default: a new folder in logs/)")
    resume = command("resume", "finish a run that was stopped, or extend it")
    resume.add_argument("folder", metavar="DIR")
    _add_running(resume)

    report = command("report", "write report.html on one run folder, or compare several")
    report.add_argument("folders", metavar="DIR", nargs="+")
    report.add_argument("--out", metavar="DIR", help="(default: a lone DIR, or new in logs/)")
    _add_rank_by(report)
    _add_solve(command("solve", "solve a matrix game or a finite env exactly"))

    evaluate = command("evaluate", "play the frozen policies of a run folder")
    watch = command("watch", "save a clip of a frozen policy at play")
    for player in (evaluate, watch):
        player.add_argument("folder", metavar="DIR")
        player.add_argument("--seed", help="of the episodes (default: 0)")
        player.add_argument("--env", help="FILE.py:NAME, if the run learned on your own env")
    evaluate.add_argument("--episodes", help="per run (default: 100)")
    evaluate.add_argument(
        "--controls", metavar="COUNT", help="games for each Ms. Pac-Man control (default: up to 10)"
    )
    evaluate.add_argument("--max-moves", help="after which an episode is cut (default: 30000)")
    evaluate.add_argument("--json", action="store_true", help="print the runs as JSON")
    watch.add_argument("--run", metavar="NUMBER", help="(default: 0)")
    watch.add_argument("--seconds", help="the clip's greatest length (default: 30)")
    watch.add_argument("--out", metavar="FILE", help="(default: a new GIF in DIR)")
    for slow in (four_cell, soccer, pacman, train, run, resume, evaluate):
        slow.add_argument(
            "--no-progress", dest="progress", action="store_false", help="hide the bar"
        )

    if argv and argv[0] in OPEN_ENDED:
        # Which settings exist depends on the learner, so each unknown flag is taken to be one.
        unknown = {word.partition("=")[0] for word in parser.parse_known_args(argv)[1]}
        for flag in unknown:
            if flag.startswith("--") and flag[2:3].isalpha():
                commands.choices[argv[0]].add_argument(
                    flag, nargs="+", type=_value, action=_Setting, help=SUPPRESS
                )
    return vars(parser.parse_args(argv))


def _terminate(number: int, frame: object) -> NoReturn:
    raise KeyboardInterrupt(number)


def main(argv: list[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    earlier = signal.signal(signal.SIGTERM, _terminate)
    try:
        from . import commands

        return commands.run(arguments.pop("command"), arguments)
    except KeyboardInterrupt as stop:
        print("; ".join(["tabrl: stopped", *getattr(stop, "__notes__", ())]), file=sys.stderr)
        return 128 + (stop.args or [signal.SIGINT])[0]
    finally:
        signal.signal(signal.SIGTERM, earlier)


if __name__ == "__main__":
    sys.exit(main())

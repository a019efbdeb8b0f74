"""The `tabrl` command. It imports torch only once a command runs, so that help comes at once."""

import json
import sys
from argparse import SUPPRESS, Action, ArgumentParser
from importlib.metadata import version
from typing import Any, NoReturn

SETTINGS_HELP = """Any other flag is a setting or a part of the learner, such as --alpha, --epsilon,
--gamma, --q-init, --solver or --schedule. Several numbers are swept: --alpha 0.001 0.01. A dot
reaches inside the env or a learning opponent: --env.draw 0.05, --opponent.epsilon 0.1."""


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
        setattr(namespace, self.dest, values if len(values) > 1 else values[0])


def _value(text: str) -> Any:
    """A number, a list, `true`, `false` or `none` in any letter case. Anything else is text."""
    word = {"true": "true", "false": "false", "none": "null"}.get(text.lower(), text)
    try:
        return json.loads(word)
    except ValueError:
        return text


def _add_train(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--env", required=True, help="four-cell, ms-pacman, a Gymnasium id, or FILE.py:NAME")
    add("--learner", help="minimax-q (default), q, ucb-fuzzy-q, or FILE.py:NAME")
    add("--preset", help="a named set of flags: blended or hunter")
    add("--opponent", help="random (default), optimal, self, a learner, or a run folder")
    add("--seat", help="the learner's: row (default) or col")
    add("--steps", type=_value, help="transitions per run (default: 1000000)")
    add("--episodes", type=_value, help="episodes per run, in place of --steps")
    seeds = command.add_mutually_exclusive_group()
    seeds.add_argument("--seeds", metavar="COUNT", help="use seeds 0 to COUNT - 1 (default: 1)")
    seeds.add_argument("--seed", dest="seeds", metavar="SEED", nargs="+", help="use these seeds")
    add("--settings", type=_value, metavar="JSON", help="combinations: '[{\"alpha\": 0.1}, ...]'")
    add("--num-envs", metavar="COUNT", help="environments that feed each table (default: 1)")
    add("--eval-every", type=_value, metavar="STEPS", help="between the points of the curves")
    add("--metrics", nargs="*", metavar="NAME", help="the curves to measure (default: all)")
    add("--q-curves", nargs="+", type=_value, metavar="STATE", help="record Q of these states")
    add("--route", help="auto (default), eager, compiled or cuda-graph")
    add("--workers", metavar="COUNT", help="processes that share the runs (default: auto)")
    _add_device(command)
    add("--json", action="store_true", help="print the runs as JSON")


def _add_device(command: ArgumentParser) -> None:
    command.add_argument("--device", help="auto (default), cpu, cuda or cuda:N")


def _parse(argv: list[str]) -> dict[str, Any]:
    parser = _Parser(prog="tabrl", description="Tabular and fuzzy reinforcement learning, batched.")
    parser.add_argument("--version", action="version", version=f"tabrl {version('tabrl')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, **options: Any) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose.capitalize(), **options)

    reproduce = command("reproduce", "redo a paper over many seeds")
    papers = reproduce.add_subparsers(dest="paper", required=True, metavar="PAPER")
    four_cell = papers.add_parser("four-cell", help="minimax-Q on the four-cell game")
    four_cell.add_argument("--seeds", metavar="COUNT", help="(default: 32)")
    four_cell.add_argument("--steps", type=_value, help="per run (default: the paper's 1000000)")
    _add_device(four_cell)
    pacman = papers.add_parser("pacman", help="UCB fuzzy Q-learning on Ms. Pac-Man")
    pacman.add_argument("--seeds", metavar="COUNT", help="(default: 4)")
    pacman.add_argument("--episodes", help="training games per run (default: 30)")

    train = command("train", "train a batch of runs", epilog=SETTINGS_HELP)
    _add_train(train)
    for writer in (four_cell, pacman, train):
        writer.add_argument("--out", metavar="DIR", help="(default: a new folder in logs/)")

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
    for slow in (four_cell, pacman, train, evaluate):
        slow.add_argument(
            "--no-progress", dest="progress", action="store_false", help="hide the bar"
        )

    if argv[:1] == ["train"]:
        # Which settings exist depends on the learner, so each unknown flag is taken to be one.
        unknown = {word.partition("=")[0] for word in parser.parse_known_args(argv)[1]}
        for flag in unknown:
            if flag.startswith("--") and flag[2:3].isalpha():
                train.add_argument(flag, nargs="+", type=_value, action=_Setting, help=SUPPRESS)
    return vars(parser.parse_args(argv))


def main(argv: list[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    try:
        from . import commands

        return commands.run(arguments.pop("command"), arguments)
    except KeyboardInterrupt:
        print(
            "tabrl: interrupted; unfinished training keeps its logs but not its tables",
            file=sys.stderr,
        )
        return 130


if __name__ == "__main__":
    sys.exit(main())

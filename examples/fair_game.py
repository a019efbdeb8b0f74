"""Tuning a game's rewards until it is fair, through `plan`.

In this four-cell game A always starts with the ball. What must A pay for each move to even it out?
"""

import torch

import tabrl

GAME = tabrl.make_env("four-cell")
KICK_OFF = GAME.index("A.|.b")


def advantage(toll):
    return tabrl.plan(GAME.replace(reward=GAME.reward - toll), gamma=0.9).value[KICK_OFF]


def main():
    toll = torch.zeros((), dtype=torch.float64, requires_grad=True)
    while abs(value := advantage(toll)) > 1e-6:
        print(f"with a toll of {toll:.6f}, A expects {value:+.6f}")
        (slope,) = torch.autograd.grad(value, toll)
        with torch.no_grad():
            toll -= value / slope  # Newton's method; any optimiser on value**2 does too
    print(f"the game is fair with a toll of {toll:.6f}")
    return toll.item()


if __name__ == "__main__":
    main()

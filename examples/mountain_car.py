"""UCB fuzzy Q-learning on MountainCar. Random play scores -200: it never reaches the flag."""

import tabrl

result = tabrl.train(
    "MountainCar-v0",
    "ucb-fuzzy-q",
    preset="blended",
    sets=9,  # for each input, spread over its bounds
    alpha=0.2,
    epsilon=0.02,
    steps=40_000,
    seeds=4,
)
for run in tabrl.evaluate(result, episodes=20):
    print(f"seed {run['seed']}: mean return {run['mean_return']:.0f}")

from tabrl.learners import TD, Identity
from tabrl.learners.named import LEARNERS


def tabular_learners():
    """The names of the learners that keep a row of Q for each state, in a step that compiles."""
    made = {name: make() for name, make in LEARNERS.items()}
    return [
        name
        for name, learner in made.items()
        if isinstance(learner, TD) and isinstance(learner.encoder, Identity) and learner.compiles
    ]

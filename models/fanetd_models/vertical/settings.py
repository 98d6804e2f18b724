from msgspec import structs

from fanetd_models.dqn.settings import DqnSettings

# The paper's, but for the steps, the target's period and the annealing.
PAPER = DqnSettings(steps=40_000, steps_per_round=2000, memory=2000, batch=32, anneal=True)
SHIPPED = {"dqn": PAPER, "qtable": structs.replace(PAPER, steps=20_000, learning_rate=1.0)}

from fanetd_models.dqn.settings import DqnSettings

SETTINGS = DqnSettings(
    steps=900_000,
    steps_per_round=20_000,
    memory=600_000,
    batch=512,
    learn_every=32,
    target_every=200,
    learning_rate=0.002,
    anneal=True,
    weight_decay=0.03,
    gamma=1.0,
    epsilon_decay=0.9997,
    epsilon_floor=0.3,
    double=True,
    loss="cross-entropy",
)

"""The module of each paper defines `reproduce(study)`. Those that train are with the models."""

PAPERS = {
    "ca-parrot": "fanetd_models.environment.reproduce",
    "q-proposed": "fanetd_sitl.reproduce.q_proposed",
    "qscr": "fanetd_sitl.reproduce.qscr",
    "vertical": "fanetd_models.vertical.reproduce",
    "wavegan": "fanetd_sitl.reproduce.wavegan",
    "ranking": "fanetd_sitl.reproduce.ranking",
}

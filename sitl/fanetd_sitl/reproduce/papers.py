"""Each paper's module, which defines `reproduce(study)`."""

PAPERS = {
    "ca-parrot": "fanetd_sitl.reproduce.ca_parrot",
    "q-proposed": "fanetd_sitl.reproduce.q_proposed",
    "qscr": "fanetd_sitl.reproduce.qscr",
    "vertical": "fanetd_models.vertical.reproduce",
    "wavegan": "fanetd_sitl.reproduce.wavegan",
    "ranking": "fanetd_sitl.reproduce.ranking",
}

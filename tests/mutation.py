"""Seeded damage to valid bytes. FANETD_FUZZ sets how much; `make soak` asks for a million."""

import os

MUTATIONS = int(os.environ.get("FANETD_FUZZ", 15_000))


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 1, 2, 6))):
        at, how = rng.randrange(len(data) + 1), rng.randrange(8)
        if how == 0:
            del data[at : at + rng.choice((1, 4, 2000))]
        elif how == 1:
            data[at:at] = rng.randbytes(rng.choice((1, 2, 30)))
        else:
            data[at : at + 1] = [rng.choice((0, 1, 127, 128, 254, 255, rng.randrange(256)))]
    return bytes(data)

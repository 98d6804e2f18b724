"""The seeds that results are reported on. Nothing is tuned or trained on them."""

FIRST_SEED = 101


def fresh_seeds(count: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + count)

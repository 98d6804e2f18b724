"""Each solver takes symmetric costs, infinite where there is no link, and returns a ring."""

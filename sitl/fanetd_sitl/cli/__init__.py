"""The harness subcommands, which the `fanetd` command attaches when they are used."""

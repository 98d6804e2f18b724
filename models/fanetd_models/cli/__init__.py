"""The subcommands of `fanetd model` that need the training libraries."""

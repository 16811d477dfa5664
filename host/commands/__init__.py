"""What each subcommand of `ffp` does. `host.cli` imports only the one that is called."""

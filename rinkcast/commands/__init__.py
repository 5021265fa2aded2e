"""The subcommands of `rinkcast`. Each imports its machinery only when it runs."""

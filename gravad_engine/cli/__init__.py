"""The `gravad` command: parse, call, print."""

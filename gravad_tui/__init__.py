"""The GravAD terminal app."""

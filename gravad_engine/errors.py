"""The failure that users are meant to read."""


class GravadError(Exception):
    """A fault in the input or the surroundings, as one line with its cause and its remedy."""

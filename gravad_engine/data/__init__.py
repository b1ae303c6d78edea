"""Where data come from: the catalogue, strain files, noise curves and simulated signals."""

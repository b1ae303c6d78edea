"""The paper's experiments, and figures of them and of single results."""

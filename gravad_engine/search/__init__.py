"""Finding the template with the highest SNR."""

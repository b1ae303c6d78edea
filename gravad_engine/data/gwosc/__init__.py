"""The Gravitational Wave Open Science Center: asking it, downloading, and keeping what came."""

"""From strain to SNR: noise, conditioning, the waveform and the matched filter."""

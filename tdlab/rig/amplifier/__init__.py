"""Reading an amplifier's channels, in one way for the check, the recorder and the analysis."""

"""Recording the amplifier's stream, in a process of its own, and watching another program's."""

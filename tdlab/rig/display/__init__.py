"""The screen: what is drawn, when it flips, and when its light comes."""

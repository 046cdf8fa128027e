"""The sizes that simulated EEG and the power analysis assume."""

# Microvolts of FRN per unit of TD error, as Walsh & Anderson fitted it.
FRN_SLOPE = 2.6
# Of the 200-300 ms mean less the baseline, at Fz against the mastoids, in real feedback trials.
SINGLE_TRIAL_SD = 10.5
# The SD of people's win-loss differences, which span one unit of δ, in µV. It errs on the safe
# side: 30 people of Williams et al. (2021) give 2.1 once their trial noise is taken out.
SLOPE_SD = 2.4

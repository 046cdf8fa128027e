"""The marker codes that every task shares, by event name. All codes fit seven TTL lines."""

SESSION_CODES = {
    "session_start": 1,
    "session_end": 2,
    "pause": 3,
    "resume": 4,
    "block_start": 5,
    "block_end": 6,
}
# A flash for the photodiode.
FLASH_CODE = 100
# The highest code, and the mask of its lines.
LINES = 0x7F

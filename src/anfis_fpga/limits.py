"""Stated limits and defaults. Nothing is imported, so that the command line can quote them."""

MAX_INPUTS = 4
MIN_MFS, MAX_MFS = 2, 65
MAX_RULES = 65_536
MIN_BITS, DEFAULT_BITS, MAX_BITS = 8, 16, 32
MAX_TABLE_ROWS = 10_000_000
MAX_TABLE_BYTES = 10**9
MAX_TEXT_BYTES = 20 * 10**6  # rule bases, roast logs and model files
MAX_ROAST_LOGS = 50  # in one fit
DEFAULT_CHIP_EPOCHS, MAX_CHIP_EPOCHS = 10, 255
DEFAULT_ADAPTATION_RATE = 0.5
DEFAULT_SEED = 0
DEFAULT_PPO_UPDATES = 16

"""One small project for each real runner. `tests/runners/shop.py` says how each must behave."""

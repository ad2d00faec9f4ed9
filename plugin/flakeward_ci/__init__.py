"""What runs in CI, and the rules that the bot must share with it: which test this is, and whether it is excused.

It runs on Python 3.9, and only its commands need a library, click. Its imports are relative, because the light install
ships it under another name.
"""

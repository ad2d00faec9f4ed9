"""The `flakeward` command. The code that it runs is in `bot`, `storage` and `flakeward_ci`."""

"""The most that one upload may hold. docs/operations.md explains each."""

MEGABYTE = 2**20
BODY_BYTES = 1024 * MEGABYTE
UNPACKED_BYTES = 1024 * MEGABYTE
ZIP_ENTRIES = 20_000
NESTING = 100
NAME_LENGTH = 10_000
TAG_BYTES = 16 * MEGABYTE

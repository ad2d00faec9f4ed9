from __future__ import annotations


def recognise(workspace: object) -> None:
    return None

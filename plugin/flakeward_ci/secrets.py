"""Masks secrets in error text, before it is stored or shown."""

from __future__ import annotations

import re

MASK = "[masked]"
_NAMES = "password|passwd|secret|token|credential|api_?key|api-key|access_?key|private_?key|authorization|cookie"
# Each pattern runs only on text that holds one of its lower-case hints, since nearly no text holds a secret.
_RULES = [
    (["private key"], r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)[\s\S]*?(?=-----END|\Z)"),
    (["gh", "github_pat_"], r"\b()(?:gh[pousr]_|github_pat_)[\w.]{20,}"),
    (["xox", "xapp-"], r"\b()(?:xox[a-z]|xapp)-[\w-]{10,}"),
    (["hooks.slack"], r"(hooks\.slack\.com/)[\w/]{10,}"),
    (["akia", "asia", "aiza"], r"\b()(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})"),
    (
        ["sk-", "k_live_", "glpat-", "pypi-", "npm_", "hf_"],
        r"\b()(?:sk-|[rs]k_live_|glpat-|pypi-)[\w-]{20,}|\b()(?:npm|hf)_[A-Za-z0-9]{30,}",
    ),
    (["eyj"], r"(?<![\w-])()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    (["://"], r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)"),
    (["bearer", "basic"], r"(?i:\b((?:bearer|basic) +))(?=[^\s'\"]{0,200}[0-9=])[\w.~+/=-]{12,}"),
    (["sig=", "signature="], r"(?i:([?&](?:sig|[\w-]{0,20}signature)=))[^\s&'\"]{8,}"),
    (
        ["passw", "secret", "token", "credential", "key", "authorization", "cookie"],
        # A quoted value; or a bare one that cannot be code, as in TOKEN=abc123.
        rf"(?i:((?:{_NAMES})\w{{0,20}}['\"]?\]? ?(?:=>|[:=]) ?b?['\"]))(?!\[masked\])[^'\"\n]{{4,}}"
        rf"|(?i:((?:{_NAMES})\w{{0,20}}(?:=|: )))(?=[^\s(]{{0,200}}\d)[\w.~+/=!@#$%^*-]{{6,}}(?![\w(\[])",
    ),
]
_COMPILED = [(hints, re.compile(pattern)) for hints, pattern in _RULES]


def mask(text: str) -> str:
    lowered = text.lower()
    for hints, pattern in _COMPILED:
        if any(map(lowered.__contains__, hints)):
            text = pattern.sub(lambda found: (found[found.lastindex or 1] or "") + MASK, text)
    return text

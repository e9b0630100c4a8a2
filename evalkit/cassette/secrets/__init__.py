"""Redaction: keeps secrets out of cassettes, baselines and reports.

Start with `redact`. It builds on `redact_text`, which finds secrets in one text, and on `names`, which says
what looks like a secret. `leaks` looks for secrets that reached a file even so.
"""

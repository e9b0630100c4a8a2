"""Stands for a library of browsers' headers, so it is not edited."""

PROFILES = [
    {
        "User-Agent": f"Mozilla/5.0 ({system}) Chrome/{version}.0",
        "Accept": "text/html,image/avif,*/*;q=0.8",
        "sec-ch-ua": f'"Chromium";v="{version}"',
        "sec-ch-ua-platform": f'"{system}"',
        "Upgrade-Insecure-Requests": "1",
    }
    for system in ("Windows", "macOS", "Linux")
    for version in (130, 131)
] + [{"User-Agent": "Mozilla/5.0 Firefox/133.0", "Accept": "text/html,*/*;q=0.8"}]

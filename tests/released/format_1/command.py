"""Reads a query from standard input, and prints the ids that the shop finds for it."""

import json
import os
import sys
import urllib.parse
import urllib.request

query = urllib.parse.urlencode({"q": sys.stdin.read().strip()})
headers = {"X-Api-Key": os.environ["SHOP_API_KEY"]}
request = urllib.request.Request(f"http://127.0.0.1:8741/search?{query}", headers=headers)
with urllib.request.urlopen(request, timeout=60) as response:
    print(json.dumps([result["id"] for result in json.load(response)["results"]]))

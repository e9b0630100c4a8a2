import json
import sys

from .pipeline import search

print(json.dumps(search(" ".join(sys.argv[1:])), ensure_ascii=False, indent=2))

import sys

from .agent import answer

answer(" ".join(sys.argv[1:]), show=lambda text: print(text, end="", flush=True))
print()

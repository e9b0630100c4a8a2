"""Load each project named on the command line with little memory and time, and print how that went."""

import json
import resource
import sys

from evalkit.errors import EvalkitError
from evalkit.project import load

MEMORY_BYTES = 250 * 2**20
CPU_SECONDS = 20

resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
for root in sys.argv[1:]:
    try:
        outcome = f"loaded {len(load(root))} suites"
    except EvalkitError as error:
        outcome = str(error)
    print(json.dumps(outcome))

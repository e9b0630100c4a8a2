"""A command whose output depends on how long its call took."""

import json
import os
import time
import urllib.request

started = time.monotonic()
urllib.request.urlopen(os.environ["URL"]).read()
print(json.dumps({"was_slow": time.monotonic() - started > 0.75}))

import json
from typing import get_args

from evalkit.model import Gate


def names_real_gates(output):
    answer = json.loads(output) if isinstance(output, str) else output
    gates = sorted(get_args(Gate))
    return sorted(answer["gates"]) == gates, f"the gates are {gates}"

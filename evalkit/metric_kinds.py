"""x"""

SIZES = ("kept", "bytes")  # every other metric is one of quality: more is better


COMPARED_DECIMALS = 4


def is_quality(metric: str) -> bool:
    return metric not in SIZES


def format_metric(value: float) -> str:
    """A metric at the precision that it is compared at."""
    return f"{round(value, COMPARED_DECIMALS) + 0:.{COMPARED_DECIMALS}f}".rstrip("0").rstrip(".")

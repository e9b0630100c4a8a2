"""When the answers that are on their way are due, so that each can wait for those recorded before it."""

import heapq
import math
from _thread import RLock

_NOTHING = (-math.inf, math.inf)


class DueTimes:
    """A due time and a shift for each recorded order. It is a tree, since thousands may be on their way."""

    def __init__(self) -> None:
        # Each level halves the orders. A node holds the latest time and the least shift under it.
        self._levels: list[dict[int, tuple[float, float]]] = [{}]
        self._lock = RLock()

    def put(self, order: int, due: float, shift: float) -> None:
        """Add an answer, or change its time."""
        with self._lock:
            self._grow_for(order)
            self._levels[0][order] = (due, shift)
            node = order
            for below, level in zip(self._levels, self._levels[1:], strict=False):
                one, other = below[node], below.get(node ^ 1, _NOTHING)
                node //= 2
                level[node] = (max(one[0], other[0]), min(one[1], other[1]))

    def remove(self, order: int) -> None:
        """Forget an answer."""
        self.put(order, *_NOTHING)

    def latest(self, before: int, most_shift: float) -> float:
        """Return the latest time of a lower order with no more than this shift, or minus infinity."""
        candidates: list[tuple[float, int, int]] = []  # a heap, with the latest first

        def consider(height: int, node: int) -> None:
            due, shift = self._levels[height].get(node, _NOTHING)
            if due > -math.inf and shift <= most_shift:
                heapq.heappush(candidates, (-due, height, node))

        with self._lock:
            self._grow_for(before)
            for height in range(before.bit_length()):
                if before >> height & 1:
                    consider(height, (before >> height) - 1)
            while candidates:
                negated_due, height, node = heapq.heappop(candidates)
                if height == 0:
                    return -negated_due
                consider(height - 1, 2 * node)
                consider(height - 1, 2 * node + 1)
        return -math.inf

    def _grow_for(self, order: int) -> None:
        while len(self._levels) <= order.bit_length():
            self._levels.append(dict(self._levels[-1]))  # the top level has one node at most

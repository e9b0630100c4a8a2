import time

from evalkit.cassette.calls import Call, Request, Response
from evalkit.cassette.matching import Matcher
from evalkit.cassette.similar import SimilarRequests


def item(number, version):
    return Request("GET", f"https://a.test/item?id=n{number}&v={version}")


def test_each_of_many_changed_requests_finds_its_own_in_linear_time():
    def seconds(count):
        matcher = Matcher(Call("a", item(number, "old"), Response(200)) for number in range(count))
        start = time.process_time()
        for number in range(count):
            assert matcher.nearest("a", item(number, "new")).request == item(number, "old")
        return time.process_time() - start

    assert seconds(2000) < 30 * seconds(200)


def test_a_tie_goes_to_the_first_that_is_left():
    similar = SimilarRequests({number: {"get", f"n{number}"} for number in reversed(range(100))})
    found = []
    while (number := similar.nearest({"other"})) is not None:
        found.append(number)
        similar.remove(number)
    assert found == list(reversed(range(100)))

"""Which old call each new call is compared with."""

from evalkit.cassette import pairing
from evalkit.cassette.calls import Call, Request, Response
from evalkit.cassette.pairing import pair_calls


def call(target, answer=b"", engine="a", method="GET"):
    return Call(engine, Request(method, f"https://a.test{target}"), Response(200, body=answer))


def test_equal_requests_pair_up_in_call_order_wherever_they_are():
    old = [call("/?q=1", b"first"), call("/?q=2"), call("/?q=1", b"second")]
    new = [call("/?q=2"), call("/?q=1", b"third"), call("/?q=1", b"fourth")]
    assert pair_calls(old, new, ()) == [(old[1], new[0]), (old[0], new[1]), (old[2], new[2])]


def test_changed_requests_pair_up_with_the_most_similar():
    old = [call("/?q=how+tall+is+the+tower"), call("/?q=who+wrote+this+book")]
    new = [call("/?q=who+wrote+that+book"), call("/?q=how+tall+is+that+tower")]
    assert pair_calls(old, new, ()) == [(old[1], new[0]), (old[0], new[1])]


def test_an_old_call_goes_to_its_best_partner_and_not_to_the_first():
    old = [call("/?q=green+tea+price")]
    new = [call("/?q=coffee"), call("/?q=green+tea+prices")]
    assert pair_calls(old, new, ()) == [(None, new[0]), (old[0], new[1])]


def test_calls_to_another_engine_method_or_path_stay_unpaired_and_the_old_come_last():
    old = [call("/x")]
    new = [call("/x", engine="b"), call("/x", method="POST"), call("/y")]
    assert pair_calls(old, new, ()) == [(None, new[0]), (None, new[1]), (None, new[2]), (old[0], None)]


def test_ignored_fields_do_not_decide_a_pair():
    old = [call("/?q=tea&nonce=a+b+c"), call("/?q=coffee&nonce=x+y+z")]
    new = [call("/?q=tea&nonce=x+y+z")]
    assert pair_calls(old, new, ())[0] == (old[1], new[0])
    assert pair_calls(old, new, ("nonce",))[0] == (old[0], new[0])


def test_too_many_changed_requests_pair_up_in_order(monkeypatch):
    monkeypatch.setattr(pairing, "_MAX_PAIRS_WEIGHED", 3)
    old = [call("/?q=green+tea"), call("/?q=black+coffee")]
    new = [call("/?q=black+coffees"), call("/?q=green+teas")]
    assert pair_calls(old, new, ()) == [(old[0], new[0]), (old[1], new[1])]


def test_either_side_may_be_empty():
    only = call("/")
    assert pair_calls([], [only], ()) == [(None, only)]
    assert pair_calls([only], [], ()) == [(only, None)]

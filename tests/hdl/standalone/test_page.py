from dataclasses import replace

from ffp.crop import Preprocessing
from ffp.network import Head
from hdl.standalone import NetworkSetup
from hdl.standalone.page import core_page
from sim.testbenches.network_cases import RandomNetwork


def page_of(labels, results):
    network = RandomNetwork(0, (4, 4, 1), Preprocessing()).weighted(len(labels)).network()
    setup = NetworkSetup(network=replace(network, heads=(Head(name="classes", labels=labels),)))
    return core_page(setup, "ffp_x", {"Model": "a|{b}.ffp"}, {}, results)


def test_a_users_names_stay_text():
    lines = page_of(("a|b", "`c`", "d\n# e", "<笑>"), {"noise": [1]}).splitlines()
    assert r"| Model | `a\|{b}.ffp` |" in lines
    for number, cell in enumerate((r"`a\|b`", "`` `c` ``", r"`d\n# e`", "`<笑>`")):
        assert f"| {number} | `classes` | {cell} | softmax |" in lines


def test_it_says_when_the_vectors_have_no_results():
    assert ["finds nothing" in page_of(("a", "b"), {"noise": beats}) for beats in ([], [1])] == [True, False]

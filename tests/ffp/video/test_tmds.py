import numpy as np

from ffp.video import tmds


def by_the_flow_chart(line):
    """One byte at a time, with the branches and the counts of the specification's figure."""
    count = 0
    for byte in line:
        bits = [byte >> bit & 1 for bit in range(8)]
        xnor = sum(bits) > 4 or (sum(bits) == 4 and not bits[0])
        chain = bits[:1]
        for bit in bits[1:]:
            chain.append(chain[-1] ^ bit ^ xnor)
        ones, zeros = sum(chain), 8 - sum(chain)
        if count == 0 or ones == zeros:
            invert, count = xnor, count + (zeros - ones if xnor else ones - zeros)
        elif (count > 0 and ones > zeros) or (count < 0 and zeros > ones):
            invert, count = True, count + 2 * (not xnor) + zeros - ones
        else:
            invert, count = False, count - 2 * xnor + ones - zeros
        yield sum(bit << at for at, bit in enumerate([*(bit ^ invert for bit in chain), not xnor, invert]))


def test_lines_are_encoded_as_the_specification_says_and_decode_again():
    lines = np.random.default_rng(0).integers(256, size=(256, 60), dtype=np.uint8)
    lines[:, :12] = np.arange(256)[:, None]
    symbols = tmds.encode_lines(lines)
    assert symbols.tolist() == [list(by_the_flow_chart(line)) for line in lines.tolist()]
    assert np.array_equal(tmds.decode(symbols), lines)
    assert not np.isin(symbols, tmds.CONTROL_SYMBOLS).any()

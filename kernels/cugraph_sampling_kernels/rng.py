"""The counter-based generator that docs/reference/generator.md specifies."""

from .portable import Int, per_item, u64

GOLDEN = u64(0x9E3779B97F4A7C15)
_MIX_1 = u64(0xBF58476D1CE4E5B9)
_MIX_2 = u64(0x94D049BB133111EB)
_TWO_32 = u64(1 << 32)
LOW_32 = u64((1 << 32) - 1)
_RETRY = u64(1 << 40)


@per_item
def word(key: Int, index: Int) -> Int:
    """Output number `index` of SplitMix64 seeded with `key`."""
    z = u64(key) + (u64(index) + u64(1)) * GOLDEN
    z = (z ^ (z >> u64(30))) * _MIX_1
    z = (z ^ (z >> u64(27))) * _MIX_2
    return z ^ (z >> u64(31))


@per_item
def run_key(hop_key: Int, node: Int, edge_type: Int, salt: Int) -> Int:
    return word(word(hop_key, node), (u64(salt) << u64(16)) | u64(edge_type))


@per_item
def below(key: Int, draw: Int, bound: Int) -> Int:
    """An exactly uniform integer in [0, bound)."""
    n, index = u64(bound), u64(draw)
    while True:
        bits = word(key, index)
        if n <= _TWO_32:
            product = (bits >> u64(32)) * n
            low = product & LOW_32
            if low >= n or low >= _TWO_32 % n:
                return product >> u64(32)
        elif bits >= (u64(0) - n) % n:
            return bits % n
        index += _RETRY

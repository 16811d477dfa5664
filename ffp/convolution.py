"""The loops that compute a weighted layer. Sums are 32 bits wide, which a layer's limits make enough."""

import numpy as np

from ffp.kernels import kernel
from ffp.vectors import LANES, POSITIONS, add_lane_products, add_pair_products, store_tile, tile_of


def vector_tables(weights: np.ndarray, bias: np.ndarray, shift: np.ndarray, depthwise: bool) -> tuple[np.ndarray, ...]:
    """Shared weights in the order in which `convolve` reads them, with the channels filled up to whole vectors."""
    spare = (0, -len(weights) % LANES)
    rows = weights.reshape(*weights.shape[:2], -1)  # a row of the window is one run of the input
    per_step = 1 if depthwise else 2
    rows = np.pad(rows, (spare, (0, 0), (0, -rows.shape[2] % per_step)))
    steps = rows.reshape(-1, LANES, rows.shape[1], rows.shape[2] // per_step, per_step).transpose(0, 2, 3, 1, 4)
    return steps.astype(np.int16, order="C"), *(np.pad(values, spare).astype(np.int32) for values in (bias, shift))


@kernel
def _padded(inputs: np.ndarray, padding: tuple[int, int, int, int]) -> tuple[np.ndarray, int, int]:
    """A flat copy with zeros round each map and a spare vector at the end, and the length of a row and of a map."""
    count, height, width, depth = inputs.shape
    top, left, bottom, right = padding
    pitch, run = (left + width + right) * depth, width * depth
    size = (top + height + bottom) * pitch
    flat, rows = np.zeros(count * size + LANES, np.int16), inputs.reshape(count * height, run)
    for n, y in np.ndindex(count, height):
        source, target = rows[n * height + y], flat[n * size + (top + y) * pitch + left * depth :]
        for at in range(run):
            target[at] = source[at]
    return flat, pitch, size


@kernel
def convolve(
    inputs: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    shift: np.ndarray,
    stride: tuple[int, int],
    padding: tuple[int, int, int, int],
    clamp: tuple[int, int],
    shape: tuple[int, int, int],
) -> np.ndarray:
    """A plain or depthwise convolution, from `vector_tables`, with outputs of `shape`."""
    count, depth = len(inputs), inputs.shape[3]
    height, width, channels = shape
    blocks, window_rows, steps, _, per_step = weights.shape
    if padding == (0, 0, 0, 0) and per_step == 2 and depth % 2 == 0:  # no read passes the end
        flat, pitch, size = inputs.ravel(), inputs.shape[2] * depth, inputs.shape[1] * inputs.shape[2] * depth
    else:
        flat, pitch, size = _padded(inputs, padding)

    positions = count * height * width
    corners = np.zeros(positions + POSITIONS, np.intp)
    for n, y, x in np.ndindex(count, height, width):
        corners[(n * height + y) * width + x] = n * size + y * stride[0] * pitch + x * stride[1] * depth
    outputs, taps = np.empty((positions + POSITIONS) * channels + LANES, np.int16), weights.ravel()
    for first in range(0, positions, POSITIONS):
        starts = (
            corners[first],
            corners[first + 1],
            corners[first + 2],
            corners[first + 3],
            corners[first + 4],
            corners[first + 5],
        )
        # The last vector goes first: its spare lanes spill into the next position, whose own values then replace them.
        for block in range(blocks - 1, -1, -1):
            channel, at = block * LANES, block * window_rows * steps * LANES * per_step
            tile = tile_of(bias, channel)
            for row in range(window_rows):
                if per_step == 2:
                    for step in range(steps):
                        tile = add_pair_products(tile, flat, starts, row * pitch + 2 * step, taps, at)
                        at += 2 * LANES
                else:
                    for step in range(steps):
                        tile = add_lane_products(tile, flat, starts, row * pitch + step * depth + channel, taps, at)
                        at += LANES
            store_tile(tile, shift, channel, clamp[0], clamp[1], outputs, first * channels + channel, channels)
    return outputs[: positions * channels].reshape(count, height, width, channels)


@kernel
def weigh_each(
    inputs: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    shift: np.ndarray,
    stride: tuple[int, int],
    padding: tuple[int, int, int, int],
    clamp: tuple[int, int],
    shape: tuple[int, int, int],
) -> np.ndarray:
    """Any layer, a neuron at a time. `weights` and `bias` begin with an axis of positions, or of one if shared."""
    positions, channels, window_height, window_width, group_inputs = weights.shape
    group_channels = channels * group_inputs // inputs.shape[3]
    outputs = np.empty((len(inputs), *shape), np.int16)
    for n, y, x, channel in np.ndindex(outputs.shape):
        position, first = y * shape[1] + x if positions > 1 else 0, channel // group_channels * group_inputs
        top, left, total = y * stride[0] - padding[0], x * stride[1] - padding[1], np.int64(bias[position, channel])
        for dy in range(max(0, -top), min(window_height, inputs.shape[1] - top)):
            for dx in range(max(0, -left), min(window_width, inputs.shape[2] - left)):
                for at in range(group_inputs):
                    total += inputs[n, top + dy, left + dx, first + at] * weights[position, channel, dy, dx, at]
        outputs[n, y, x, channel] = min(max(int(total >> np.int64(shift[channel])), clamp[0]), clamp[1])
    return outputs

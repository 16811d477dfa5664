import numpy as np
import pytest
from amaranth.sim import Simulator

from ffp.skin.colour import from_rgb565, hsl, to_rgb565
from hdl.skin.classifier import RgbToHsl, SkinClassifier
from sim.testbenches.skin_cases import random_model

GREYS_AND_CORNERS = to_rgb565(
    np.array([[v] * 3 for v in range(256)] + list(np.indices((3, 3, 3)).reshape(3, -1).T * 127))
)
SOME = np.concatenate([GREYS_AND_CORNERS, np.random.default_rng(0).integers(1 << 16, size=1500)])


def run(component, testbench):
    simulator = Simulator(component)
    simulator.add_clock(1e-8)
    simulator.add_testbench(testbench)
    simulator.run()


@pytest.mark.parametrize("words", [SOME, pytest.param(np.arange(1 << 16), marks=pytest.mark.slow)], ids=["some", "all"])
def test_hsl_at_a_pixel_a_clock(words):
    converter, seen = RgbToHsl(), []

    async def testbench(ctx):
        for word in [*words.tolist(), *[0] * RgbToHsl.latency]:
            ctx.set(converter.word, word)
            *_, value = await ctx.tick().sample(converter.hsl)
            seen.append([value.hue, value.saturation, value.lightness])

    run(converter, testbench)
    assert seen[RgbToHsl.latency :] == np.transpose(hsl(words)).tolist()


def test_the_table_classifies_a_pixel_a_clock_and_ignores_other_addresses():
    classifier, model, seen = SkinClassifier(), random_model(np.random.default_rng(1)), []
    table = np.frombuffer(model.table, "<u4").tolist()

    async def testbench(ctx):
        ctx.set(classifier.table.valid, 1)
        for address, word in enumerate(table + [0] * 40):
            ctx.set(classifier.table.payload, {"address": address, "data": word})
            await ctx.tick()
        ctx.set(classifier.table.valid, 0)
        for word in [*SOME.tolist(), *[None] * classifier.latency]:
            ctx.set(classifier.pixels.valid, word is not None)
            ctx.set(classifier.pixels.payload, word or 0)
            *_, valid, skin = await ctx.tick().sample(classifier.skin.valid, classifier.skin.payload)
            seen.extend([skin] * valid)

    run(classifier, testbench)
    assert seen == model.classify(from_rgb565(SOME)).tolist()

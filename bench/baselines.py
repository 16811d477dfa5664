"""The geometry and mouth-tree baselines beside the network, on London's pairs. A failure counts as wrong."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.data import london_pairs
from ffp.errors import FfpError
from host.analyzer import Analyzer
from host.baselines.geometry.ellipses import Geometry
from host.baselines.geometry.rules import changes, emotion_of
from host.baselines.mouth_tree.tree import Mouth
from host.images import read_image
from host.pipelines.upright import upright_face


def measures(of: Callable[[np.ndarray], Any], face: np.ndarray) -> dict[str, float]:
    try:
        return of(face).measures
    except FfpError:
        return {}


def main() -> None:
    analyzer, calls, ranked = Analyzer(), {"network": Counter(), "geometry": Counter()}, Counter()
    pairs = london_pairs()
    for pair in pairs:
        seen = []
        for photo in map(read_image, pair):
            faces = analyzer.analyze(photo)
            if faces:
                face = upright_face(photo, faces)
                seen.append((faces[0], measures(Geometry.of, face), measures(Mouth.of, face)))
        if len(seen) < 2:
            print(f"{pair[0].name}: no face found in one of the pair; wrong for every method")
            continue
        found, shapes, mouths = zip(*seen, strict=True)
        calls["network"][found[1].emotion] += 1
        calls["geometry"][(emotion_of(changes(*shapes)) or "no rule") if all(shapes) else "not segmented"] += 1
        for title, (neutral, smiling), name in (
            ("network, happy score", [face.scores for face in found], "happy"),
            ("geometry, mouth width", shapes, "a"),
            ("mouth tree, Gabor norm", mouths, "gabor_norm"),
            ("mouth tree, teeth", mouths, "teeth"),
        ):
            ranked[title] += bool(neutral and smiling and smiling[name] > neutral[name])
    for method, counts in calls.items():
        print(f"{method} calls the {len(pairs)} smiles: {dict(counts.most_common())}")
    for title, count in ranked.items():
        print(f"{title}: greater for the smile in {count} of {len(pairs)} pairs, {count / len(pairs):.1%}")


if __name__ == "__main__":
    main()

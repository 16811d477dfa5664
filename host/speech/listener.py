"""The Python interface: one call from a recording to its emotion."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from boards import DEFAULT_BOARD
from ffp.model_file import CLASSES
from host.analyzer import Analyzer
from host.devices.device import Device
from host.devices.model import MODEL
from host.results import Analysis
from host.speech.audio import read_audio
from host.speech.model import SPEECH, SpeechModel


class Listener(AbstractContextManager["Listener"]):
    """The arguments are the options of `ffp listen`. A board keeps its usual build, and is sent the network."""

    def __init__(
        self,
        device: str = MODEL,
        *,
        model: str | Path = SPEECH,
        board: str | Path = DEFAULT_BOARD,
        baud: int | None = None,
    ) -> None:
        self.model = SpeechModel.load(model)
        self.device: Device = Analyzer(device, board=board, baud=baud).device

    def listen(self, audio: str | Path | np.ndarray) -> dict[str, Any]:
        """For a file, or mono samples from -1 to 1 at 16 kHz. Without a voice, the emotion and scores are None."""
        classifier, features = self.model.prepare(audio if isinstance(audio, np.ndarray) else read_audio(audio))
        emotion, scores, analysis = None, None, Analysis()
        if features is not None:
            network = classifier.network
            outputs = analysis.record("classify", self.device.infer(network, classifier.scaling.apply(features[None])))
            scores = dict(zip(classifier.class_names, network.scores(outputs)[CLASSES][0].tolist(), strict=True))
            emotion = max(scores, key=scores.__getitem__)
        return {"emotion": emotion, "scores": scores, **analysis.runs()}

    def close(self) -> None:
        self.device.close()

    def __exit__(self, *_: object) -> None:
        self.close()

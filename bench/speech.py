"""Speech emotion on EmoDB, leaving one speaker out: in full band, by telephone, and beside the paper's classifiers."""

import io
import time
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import soxr
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from bench.data import data_folder
from host.speech.audio import find_recordings, read_audio
from host.speech.measures import RATE
from host.speech.model import SpeechModel
from training.budget import Budget
from training.session import Session
from training.speech.corpus import read_corpus
from training.speech.network import train_speech

DEVELOPMENT_SPEAKERS = ("03", "08", "09", "10", "11")  # the recipe was chosen on their folds
RIVALS = {
    "kNN, 20 neighbours": KNeighborsClassifier(20, weights="distance"),
    "SVM": SVC(class_weight="balanced"),
    "decision tree": DecisionTreeClassifier(criterion="entropy", random_state=0),
}
NETWORK = "FFP network"
LINES = {  # the order of a band-pass filter, then the rate and the coding of the file
    "300 to 3,400 Hz": (4, RATE, "PCM_16"),
    "steeper, at 8 kHz": (12, 8000, "PCM_16"),
    "at 8 kHz in mu-law": (6, 8000, "ULAW"),
}


def through_line(samples: np.ndarray, order: int, rate: int, coding: str) -> np.ndarray:
    """With other filters and another coder than training uses."""
    band = scipy.signal.sosfilt(scipy.signal.butter(order, (300, 3400), "bandpass", output="sos", fs=RATE), samples)
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(band, RATE, rate).clip(-1, 1), rate, coding, format="WAV")
    file.seek(0)
    return soxr.resample(soundfile.read(file, dtype="float32")[0], rate, RATE)


def emotion(model: SpeechModel, samples: np.ndarray) -> str:
    classifier, features = model.prepare(samples)
    if features is None:
        return ""
    return classifier.class_names[classifier.network.run(classifier.scaling.apply(features[None])).argmax()]


def show_costs(model: SpeechModel, clips: list[np.ndarray]) -> None:
    calls = [through_line(clip, *LINES["at 8 kHz in mu-law"]) for clip in clips]
    for name, sounds in (("full band", clips), ("telephone", calls)):
        start = time.process_time()
        classifier = [model.prepare(sound)[0] for sound in sounds][-1]
        milliseconds = 1000 * (time.process_time() - start) * RATE / sum(map(len, sounds))
        cycles = Budget.of_board("de0nano").compile(classifier.network).cycles
        print(
            f"{name}: {milliseconds:.1f} ms of CPU a second of speech; {cycles:,} cycles on de0nano by the cost model"
        )


def main() -> None:
    folder, session = data_folder("emodb"), Session()
    corpus = read_corpus(folder, session.rng("variation"))
    clips = {Path(source.name).name: read_audio(source.name) for source in find_recordings([str(folder)])}
    speakers = np.array([name[:2] for name in corpus.names])
    answers = {name: np.empty_like(corpus.classes) for name in (NETWORK, *LINES, *RIVALS)}
    for speaker in np.unique(speakers):
        held = speakers == speaker
        known, heard = corpus[~held], [clips[name] for name in corpus.names[held]]
        model = train_speech(known, session)
        answers[NETWORK][held] = [emotion(model, clip) for clip in heard]
        for name, line in LINES.items():
            answers[name][held] = [emotion(model, through_line(clip, *line)) for clip in heard]
        scaling = model.full_band.scaling
        examples = scaling.apply(np.concatenate(known.full_band)).astype(float)
        for name, rival in RIVALS.items():
            rival.fit(examples, known.classes.repeat(known.full_band.shape[1]))
            answers[name][held] = rival.predict(scaling.apply(corpus.full_band[held, 0]).astype(float))

    unseen, classes = ~np.isin(speakers, DEVELOPMENT_SPEAKERS), model.full_band.class_names
    print(f"{len(speakers)} clips; {unseen.sum()} are by speakers whose folds chose nothing")
    for name, said in answers.items():
        right = said == corpus.classes
        recall = np.mean([right[corpus.classes == label].mean() for label in classes])
        print(f"{name:20} {right.mean():.1%}  those {right[unseen].mean():.1%}  recall {recall:.1%}")
    print(classes, confusion_matrix(corpus.classes, answers[NETWORK]), sep="\n")
    show_costs(model, list(clips.values())[:50])


if __name__ == "__main__":
    main()

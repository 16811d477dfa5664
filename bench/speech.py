"""Speech emotion on EmoDB, leaving one speaker out: in full band, by telephone, and beside the paper's classifiers."""

import argparse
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
from host.speech.model import SPEECH, SpeechModel
from training.budget import Budget
from training.session import Session
from training.speech.corpus import Corpus, read_corpus
from training.speech.network import train_speech

DEVELOPMENT_SPEAKERS = ("03", "08", "09", "10", "11")  # the recipe was chosen on their folds
RIVALS = {
    "kNN, 20 neighbours": KNeighborsClassifier(20, weights="distance"),
    "SVM": SVC(class_weight="balanced"),
    "decision tree": DecisionTreeClassifier(criterion="entropy", random_state=0),
}
FULL_BAND = "full band"
LINES = {  # the order of a band-pass filter, then the rate and the coding of the file
    "300 to 3,400 Hz": (4, RATE, "PCM_16"),
    "steeper, at 8 kHz": (12, 8000, "PCM_16"),
    "at 8 kHz in mu-law": (6, 8000, "ULAW"),
}

Measured = tuple[bool, np.ndarray | None]  # whether a clip goes to the telephone network, and its features


def through_line(samples: np.ndarray, order: int, rate: int, coding: str) -> np.ndarray:
    """With other filters and another coder than training uses."""
    band = scipy.signal.sosfilt(scipy.signal.butter(order, (300, 3400), "bandpass", output="sos", fs=RATE), samples)
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(band, RATE, rate).clip(-1, 1), rate, coding, format="WAV")
    file.seek(0)
    return soxr.resample(soundfile.read(file, dtype="float32")[0], rate, RATE)


def measured(model: SpeechModel, samples: np.ndarray) -> Measured:
    classifier, features = model.prepare(samples)
    return classifier is model.telephone, features


def emotion(model: SpeechModel, by_telephone: bool, features: np.ndarray | None) -> str:
    classifier = model.telephone if by_telephone else model.full_band
    if features is None or classifier is None:
        return ""
    return classifier.class_names[classifier.network.run(classifier.scaling.apply(features[None])).argmax()]


def leave_each_out(
    corpus: Corpus, speakers: np.ndarray, sounds: dict[str, list[Measured]], seed: int
) -> dict[str, np.ndarray]:
    """What each clip is called, in each of `sounds` and, for the first seed, by each rival."""
    rivals = {} if seed else RIVALS
    answers = {name: np.empty_like(corpus.classes) for name in (*sounds, *rivals)}
    for speaker in np.unique(speakers):
        held = speakers == speaker
        known = corpus[~held]
        model = train_speech(known, Session(seed=seed))
        for name, clips in sounds.items():
            answers[name][held] = [emotion(model, *clips[row]) for row in np.flatnonzero(held)]
        scaling = model.full_band.scaling
        examples = scaling.apply(np.concatenate(known.full_band)).astype(float)
        for name, rival in rivals.items():
            rival.fit(examples, known.classes.repeat(known.full_band.shape[1]))
            answers[name][held] = rival.predict(scaling.apply(corpus.full_band[held, 0]).astype(float))
    return answers


def show_costs(model: SpeechModel, clips: list[np.ndarray]) -> None:
    calls = [through_line(clip, *LINES["at 8 kHz in mu-law"]) for clip in clips]
    for name, sounds in ((FULL_BAND, clips), ("telephone", calls)):
        start = time.process_time()
        classifier = [model.prepare(sound)[0] for sound in sounds][-1]
        milliseconds = 1000 * (time.process_time() - start) * RATE / sum(map(len, sounds))
        cycles = Budget.of_board("de0nano").compile(classifier.network).cycles
        print(
            f"{name}: {milliseconds:.1f} ms of CPU a second of speech; {cycles:,} cycles on de0nano by the cost model"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="how many times each fold is trained")
    seeds, folder, shipped = parser.parse_args().seeds, data_folder("emodb"), SpeechModel.load(SPEECH)
    corpus = read_corpus(folder, Session().rng("variation"))
    paths = {Path(source.name).name: source.name for source in find_recordings([str(folder)])}
    clips = [read_audio(paths[name]) for name in corpus.names]
    sounds = {FULL_BAND: [measured(shipped, clip) for clip in clips]}
    sounds |= {name: [measured(shipped, through_line(clip, *line)) for clip in clips] for name, line in LINES.items()}
    speakers = np.array([name[:2] for name in corpus.names])
    runs = [leave_each_out(corpus, speakers, sounds, seed) for seed in range(seeds)]

    unseen, classes = ~np.isin(speakers, DEVELOPMENT_SPEAKERS), np.unique(corpus.classes)
    print(f"{len(speakers)} clips; {unseen.sum()} are by speakers whose folds chose nothing")
    for name in runs[0]:
        right = np.array([run[name] == corpus.classes for run in runs if name in run])
        recall = np.mean([right[:, corpus.classes == label].mean() for label in classes])
        each = " ".join(f"{share:.1%}" for share in right.mean(axis=1))
        print(f"{name:20} {right.mean():.1%}  those {right[:, unseen].mean():.1%}  recall {recall:.1%}  seeds {each}")
    said = np.concatenate([run[FULL_BAND] for run in runs])
    print(classes, confusion_matrix(np.tile(corpus.classes, seeds), said, labels=classes), sep="\n")
    show_costs(shipped, clips[:50])


if __name__ == "__main__":
    main()

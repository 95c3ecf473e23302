"""Wrapping a scikit-learn model that reads MFCC statistics.

earmark explain beep.wav --model examples/mfcc_sklearn.py:model
"""

import librosa
import numpy as np
from beeps import LABELS, RATE, training_set
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def mfcc_statistics(waveforms: np.ndarray) -> np.ndarray:
    power = librosa.feature.melspectrogram(y=waveforms, sr=RATE, n_fft=512, hop_length=512, n_mels=24)
    # By default librosa clips at 80 dB under the whole batch's peak, so clips would affect each other.
    mfcc = librosa.feature.mfcc(S=librosa.power_to_db(power, amin=1e-3, top_db=None), n_mfcc=13)
    # The first coefficient is loudness, which masking always changes.
    return np.hstack([mfcc[:, 1:].mean(axis=2), mfcc[:, 1:].std(axis=2)])


def trained_pipeline() -> Pipeline:
    """Replace this with your own, such as `joblib.load(...)` of a file that you trust."""
    waveforms, classes = training_set()
    return make_pipeline(StandardScaler(), LogisticRegression()).fit(mfcc_statistics(waveforms), classes)


class Model:
    labels = LABELS  # in the order of the pipeline's classes_
    sample_rate = RATE
    probabilities = True  # not logits

    def __init__(self) -> None:
        self.pipeline = trained_pipeline()

    def __call__(self, waveforms: np.ndarray) -> np.ndarray:
        return self.pipeline.predict_proba(mfcc_statistics(waveforms).astype(np.float64))


model = Model()

"""The 192 features of Kons and Toledo-Ronen, written as plainly as librosa allows."""

import librosa
import numpy as np

from earmark.ml.segments import segment_bounds

RATE = 22_050


def plain_kons(samples):
    filters = librosa.filters.mel(sr=RATE, n_fft=1024, n_mels=64)
    rows = []
    for start_s, end_s in zip(*segment_bounds(len(samples) / RATE), strict=True):
        segment = samples[round(start_s * RATE) : round(end_s * RATE)]
        power = np.abs(librosa.stft(segment, n_fft=1024, hop_length=525, center=False)) ** 2
        mfcc = librosa.feature.mfcc(S=librosa.power_to_db(filters @ power, top_db=None), n_mfcc=64)
        spread = librosa.power_to_db(power, top_db=None).std(1)
        rows.append([*mfcc.mean(1), *mfcc.std(1), *(filters @ spread / filters.sum(1))])
    return np.array(rows)

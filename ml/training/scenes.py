"""Makes new segments out of labelled sounds: sped up, piled up, cut, mixed and re-recorded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import soxr
from numpy.random import Generator

from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.training import effects, synthesis
from earmark.ml.training.effects import LENGTH, gain, log_uniform, unit
from earmark.ml.training.sounds import Sound
from earmark.ml.training.vocabulary import HEADLINE, SILENCE

# Classes that are often heard many at once, and the patter that is most easily taken for applause.
_PILES = frozenset(
    {"applause", "crowd", "laughter", "traffic", "rain", "crackling_fire", "keyboard_typing"}
)
# Voices that must not become a crowd or an audience merely by being many.
_HERDS = frozenset(
    {
        "birds",
        "car_horn",
        "cat",
        "cow",
        "crow",
        "crying_baby",
        "dog",
        "frog",
        "hen",
        "sheep",
        "siren",
    }
)
# Strokes that must not become applause merely by being struck as hands are.
_STRUCK = frozenset(
    {"clock_tick", "crackling_fire", "door_wood_knock", "fireworks", "footsteps", "mouse_click"}
)
# What is heard behind a sound out of doors.
_STREET = "traffic", "traffic", "crowd", "crowd", "birds", "engine", "footsteps", "speech", "wind"
# How often a class is heard from afar, if not one time in ten.
_AFAR = {"music": 0.3, "traffic": 0.35}
# These are drawn more often: what users ask for most, and what it is most often confused with.
_EMPHASIS = (
    dict.fromkeys(("rain", "crackling_fire", "sea_waves", "wind", "washing_machine", "airplane"), 2)
    | dict.fromkeys(HEADLINE, 4)
    | {"applause": 6, "traffic": 6, "music": 8, "fireworks": 2}
)
# A sound that is buried deeper than this, or shorter, is neither present nor absent.
_AUDIBLE_DB = -10
_AUDIBLE_S = 1.5
_CLEAR_DB = -2  # The same depth, among the several sounds of a street
SPEED_SPREAD = 0.1  # of the logarithm of a sound's speed
BATCH = 100


@dataclass(frozen=True)
class Scene:
    """Up to one segment of audio, the classes heard in it, and those that may be."""

    samples: Floats
    labels: frozenset[str] = frozenset()
    unknown: frozenset[str] = frozenset()

    def doubted(self) -> "Scene":
        return Scene(self.samples, frozenset(), self.unknown | self.labels)

    def __add__(self, other: "Scene") -> "Scene":
        return Scene(
            self.samples + other.samples, self.labels | other.labels, self.unknown | other.unknown
        )

    def scaled(self, factor: float | Floats) -> "Scene":
        return replace(self, samples=self.samples * factor)


def nothing(rng: Generator) -> Scene:
    """Silence, dither, DC, hum, a line-up tone or steady noise: no class but silence is heard."""
    source = (effects.coloured_noise, effects.coloured_noise, effects.hum, effects.tone)
    samples = source[rng.integers(4)](rng)
    if rng.random() < 0.35:
        samples *= gain(rng.uniform(-115, -76)) * (rng.random() < 0.8)
        offset = rng.uniform(-0.5, 0.5) * (rng.random() < 0.3)
        return Scene(samples + np.float32(offset), frozenset({SILENCE}))
    if rng.random() < 0.5:
        samples += effects.coloured_noise(rng) * gain(rng.uniform(-70, -5))
    if rng.random() < 0.3:
        return Scene(effects.recorded(samples, rng))
    return Scene(samples * gain(rng.uniform(-58, -8)))


class Composer:
    """Draws scenes from some sounds, giving rare classes and small groups their share."""

    def __init__(self, sounds: Sequence[Sound], rng: Generator, speed_spread: float) -> None:
        self.rng, self.speed_spread = rng, speed_spread
        pools: dict[str, dict[str, list[Sound]]] = defaultdict(lambda: defaultdict(list))
        for sound in sounds:
            for name in sorted(sound.clip.labels) or [""]:
                pools[name][sound.clip.group].append(sound)
        self.pools = {name: list(groups.values()) for name, groups in pools.items()}
        self.names = list(self.pools)
        shares = [len(self.pools[n]) ** 0.6 * _EMPHASIS.get(n, 1) for n in self.names]
        self.shares = np.array(shares) / sum(shares)

    def scene(self) -> Scene:
        rng = self.rng
        kind = rng.random()
        if kind < 0.04:
            return nothing(rng)
        scene = self._layer()
        if kind < 0.36:
            scene = self._mixture(scene, self._layer())
        elif kind < 0.48:
            scene = self._sequence(scene, self._layer())
        elif kind < 0.56:
            pause = Scene(effects.coloured_noise(rng) * gain(rng.uniform(-100, -20)))
            scene = self._sequence(*((scene, pause) if kind < 0.52 else (pause, scene)))
        scene = replace(scene, samples=effects.recorded(scene.samples, rng))
        return self._short(scene) if kind > 0.96 else scene

    def _excerpt(self, name: str) -> Scene:
        """A segment of one sound of a class, at another speed."""
        rng = self.rng
        groups = self.pools[name]
        group = groups[rng.integers(len(groups))]
        sound = group[rng.integers(len(group))]
        speed = float(np.exp(rng.normal(0, self.speed_spread)))
        samples = sound.excerpt(int(LENGTH * speed), rng)
        samples = soxr.resample(samples, speed * SAMPLE_RATE, SAMPLE_RATE, "QQ")[:LENGTH]
        if len(samples) < LENGTH:
            if len(samples) > LENGTH / 3 and rng.random() < 0.5:
                samples = np.resize(samples, LENGTH)
            else:
                before = rng.integers(LENGTH - len(samples) + 1)
                samples = np.pad(samples, (before, LENGTH - len(samples) - before))
        return Scene(unit(samples), sound.clip.labels, sound.clip.unknown)

    def _pile(self, name: str, count: int) -> Scene:
        pile = self._excerpt(name)
        for _ in range(count - 1):
            voice = self._excerpt(name).scaled(gain(self.rng.uniform(-8, 0)))
            pile += replace(voice, samples=np.roll(voice.samples, self.rng.integers(LENGTH)))
        return pile

    def _struck(self, name: str) -> Scene:
        """One player or a few, each with one sound's strokes. Only claps stay what they were."""
        rng = self.rng
        count = 1 if rng.random() < 0.6 else int(log_uniform(rng, 2, 12))
        heard = [self._excerpt(name) for _ in range(count)]
        parts = [synthesis.strokes(each.samples, rng) * gain(rng.uniform(-10, 0)) for each in heard]
        samples = unit(np.sum(parts, axis=0))
        samples += effects.coloured_noise(rng) * gain(rng.uniform(-50, -15))
        struck = Scene(samples, frozenset({name}))
        return struck if name == "applause" else struck.doubted()

    def _source(self, name: str) -> tuple[Scene, float]:
        """A sound, an audience, a babble of talkers or a conversation; and how often in a room."""
        rng = self.rng
        kind = rng.random()
        if name == "crowd" and "speech" in self.pools and kind < 0.2:
            talkers = self._pile("speech", int(rng.integers(6, 20)))
            return Scene(talkers.samples, frozenset({name}), frozenset({"speech"})), 0.9
        if name == "laughter" and kind < 0.45:
            return self._pile(name, int(rng.integers(3, 14))), 0.8
        if name == "music" and kind < 0.22:
            return Scene(synthesis.tune(rng), frozenset({name})), 0.9
        if name == "speech" and kind < 0.3:
            turn = self._turn()
            reply = self._excerpt(name).scaled(np.roll(1 - turn, rng.integers(-8000, 8000)))
            return self._excerpt(name).scaled(turn) + reply.scaled(gain(rng.uniform(-12, 0))), 0.7
        if (name == "applause" and kind < 0.35) or (name in _STRUCK and kind < 0.25):
            return self._struck(name), 0.7
        if name in _PILES and kind > 0.7:
            return self._pile(name, int(rng.integers(2, 5))), 0.5
        if name in _HERDS and kind > 0.75:
            return self._pile(name, int(rng.integers(2, 9))), 0.8
        return self._excerpt(name), 0.3

    def _layer(self) -> Scene:
        """One source in its room, or in the street."""
        rng = self.rng
        name = self.names[rng.choice(len(self.names), p=self.shares)]
        layer, rooms = self._source(name)
        if rng.random() < _AFAR.get(name, 0.1):
            layer = self._outdoors(layer)
        elif rng.random() < rooms:
            layer = replace(layer, samples=effects.filtered(layer.samples, effects.room(rng)))
        return replace(layer, samples=unit(layer.samples))

    def _outdoors(self, front: Scene) -> Scene:
        rng = self.rng
        scene = replace(front, samples=effects.from_afar(front.samples, rng))
        for name in filter(self.pools.__contains__, rng.choice(_STREET, rng.integers(4))):
            back, level_db = self._excerpt(name), rng.uniform(-16, 1)
            back = replace(back, samples=effects.from_afar(back.samples, rng) * gain(level_db))
            scene += back if level_db > _CLEAR_DB else back.doubted()
        return scene

    def _mixture(self, front: Scene, back: Scene) -> Scene:
        level_db = -abs(self.rng.normal(0, 11))
        back = back.scaled(gain(level_db))
        return front + (back if level_db > _AUDIBLE_DB else back.doubted())

    def _turn(self) -> Floats:
        """An envelope that falls from 1 to 0 somewhere in the segment."""
        at_s, fade_s = self.rng.uniform(0.5, 4.5), self.rng.uniform(0.02, 0.6)
        return np.clip((at_s - effects.TIMES) / fade_s + 0.5, 0, 1)

    def _sequence(self, first: Scene, second: Scene) -> Scene:
        turn = self._turn()
        parts = []
        for layer, envelope in ((first, turn), (second, 1 - turn)):
            part = layer.scaled(envelope)
            audible = envelope.sum() > _AUDIBLE_S * SAMPLE_RATE and part.samples.std() > 0.25
            parts.append((part if audible else part.doubted()).scaled(gain(self.rng.normal(0, 4))))
        return parts[0] + parts[1]

    def _short(self, scene: Scene) -> Scene:
        """A recording shorter than a segment: the stretch round the scene's loudest moment."""
        length = int(self.rng.uniform(0.7, 4) * SAMPLE_RATE)
        start = int(np.clip(np.abs(scene.samples).argmax() - length // 2, 0, LENGTH - length))
        return replace(scene, samples=scene.samples[start : start + length])


def scene_batch(
    folds: Sequence[Sequence[Sound]], number: int, seed: int, speed_spread: float = SPEED_SPREAD
) -> list[Scene]:
    """Batch `number` of an endless series. It draws on one fold, `number % len(folds)`, so that
    what is held out of a model was not mixed into what it learned from."""
    rng = np.random.default_rng([seed, number])
    composer = Composer(folds[number % len(folds)], rng, speed_spread)
    return [composer.scene() for _ in range(BATCH)]

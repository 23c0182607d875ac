import csv
import io
import json

import numpy as np
import pytest

from earmark.formats.manifest import read_manifest
from earmark.ml.model import Model
from earmark.ml.networks.accelerated import TorchNetwork
from earmark.ml.networks.weights import read_weights
from earmark.ml.pipeline import encode
from earmark.ml.recipes import noise, splits
from earmark.ml.recipes.recipe import Job
from earmark.ml.spec import STARTER, read_spec, weight_file
from earmark.ml.training.sounds import load_sounds
from earmark.ml.training.train import deal, keep

SMALL = "width=16,epochs=1"


@pytest.mark.parametrize(
    "recipe",
    [
        "kons,width=64,epochs=1",
        "kons-gmm",
        f"sif-dnn,{SMALL},step=200,pretrain=false",
        "sai-svm,frames=1,loudest=4,codebook=8",
    ],
)
def test_a_papers_model_scans_and_gives_the_same_in_torch(takes, command, tmp_path, recipe):
    command("train", takes / "manifest.csv", "--recipe", recipe, "--out", tmp_path)
    path = takes / "whistle7.wav"
    printed = command("scan", path, "--model", tmp_path, "--segments")
    (row,) = csv.DictReader(io.StringIO(printed))
    assert float(row["whistle"]) > 0.5 > max(float(row["tune"]), float(row["clapping"]))

    model = Model.load(tmp_path)
    assert model.spec.classes["whistle"].quality.eer == 0
    (run,) = model.spec.runs
    network = TorchNetwork(read_weights(tmp_path / weight_file(run.key)), "cpu")
    features = encode(path, model, run.encoder).astype(np.float32)
    expected = [float(row[name]) for name in model.spec.classes]
    np.testing.assert_allclose(network(features)[0, 0], expected, atol=2e-3)


def test_the_server_searches_with_a_papers_model(takes, command, serve, tmp_path):
    recipe = f"mfcc-dnn,{SMALL},pretrain=false"
    command("train", takes / "manifest.csv", "--recipe", recipe, "--out", tmp_path)
    site, recording = serve(tmp_path, takes / "whistle7.wav")
    later = site.upload(takes / "tune7.wav")["files"][0]["recording_id"]
    for name, expected in ("whistle", recording), ("tune", later):
        assert [hit["recording_id"] for hit in site.get("events", q=name)["items"]] == [expected]


def test_evaluate_trains_a_recipe_and_measures_it_on_the_test_split(takes, command, tmp_path):
    options = "--recipe", "KONS_SVM", "--class", "Tune", "--plot", tmp_path / "det.png"
    report = json.loads(command("evaluate", takes / "manifest.csv", *options, "--format", "json"))
    assert report["clips"] == 6
    assert {name: found["eer"] for name, found in report["classes"].items()} == {"tune": 0}
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")


def test_repeated_splits_compare_recipes(takes, command, tmp_path):
    recipes = "--recipe", "kons-svm", "--recipe", "default,scenes=100"
    options = "--splits", 2, "--format", "json", "--plot", tmp_path / "det.svg"
    report = json.loads(command("evaluate", takes / "manifest.csv", *recipes, *options))
    assert list(report) == ["kons-svm", "default,scenes=100"]
    for found in report.values():
        assert found["mean"] == {"eer": 0, "standard_error": 0, "splits": 2}
    assert "kons-svm" in (tmp_path / "det.svg").read_text()


def test_multi_condition_training_keeps_its_accuracy_in_noise(takes, command, tmp_path):
    hiss, manifest = takes / "hiss.wav", takes / "manifest.csv"
    options = "--recipe", "mfcc-svm", "--noise", hiss, "--train-noise", hiss
    table = command("evaluate", manifest, *options, "--plot", tmp_path / "noise.pdf").splitlines()
    assert table[0].split() == "clean 20 dB 10 dB 0 dB mean Accuracy".split()  # noqa: SIM905
    assert table[1].split()[:3] == ["1.000"] * 3
    assert [row.split()[-1] for row in table[1:]] == ["(vote)", "(energy)", "(mean)"]
    assert (tmp_path / "noise.pdf").read_bytes().startswith(b"%PDF")


def test_no_split_learns_from_a_group_that_it_tests_on(takes):
    sounds = load_sounds(read_manifest(takes / "manifest.csv"))

    class Spy:
        """Its one feature is the row's group."""

        def fit(self, lessons, job):
            def score(features):
                assert not {*features[:, 0]} & {*lessons.features[:, 0]}
                tested.append(frozenset(features[:, 0]))
                return {"": np.zeros((len(features), 1))}

            return score

        def encode(self, chunks):
            yield np.full((3, 1), next(numbers))

        def encoder(self, sounds, job):
            return self

    tested, numbers = [], iter(range(len(sounds)))
    segments = splits.prepare(Spy(), sounds, ("tune",), Job()).segments
    splits.run_splits(Spy(), segments, segments, 50, Job())
    assert len(set(tested)) == 50
    assert np.mean(list(map(len, tested))) == pytest.approx(0.2 * len(sounds), rel=0.1)
    assert len(set(deal(sounds, 0, splits.PARTS).values())) == splits.PARTS


def test_the_standard_error_is_that_of_the_mean():
    assert str(splits.estimate([0.1, 0.2, 0.3, 0.4])) == "0.2500 ± 0.0645"
    assert str(splits.estimate([0.1])) == "0.1000"


@pytest.mark.parametrize("snr_db", [20, 0])
def test_noise_is_added_at_the_stated_ratio(takes, snr_db):
    sounds = load_sounds(read_manifest(takes / "manifest.csv")[::8])
    noises = noise.load_noises([takes / "hiss.wav"], sounds[0].rate)  # Shorter than the sounds
    for clean, noisy in zip(sounds, noise.in_noise(sounds, noises, [snr_db], 0), strict=True):
        ratio = np.linalg.norm(clean.samples) / np.linalg.norm(noisy.samples - clean.samples)
        assert 20 * np.log10(ratio) == pytest.approx(snr_db, abs=0.05)


def test_a_model_over_the_starters_encoder_shares_its_stored_features(tmp_path):
    key = read_spec(STARTER).encoders[0].key
    weights = read_weights(STARTER / weight_file(key))
    (key,) = {keep(tmp_path, "standard", weights.write) for _ in range(6)}
    assert read_weights(tmp_path / weight_file(key)).settings == weights.settings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--recipe konz", "Choose one of default, kons,"),
        ("--recipe kons-dnn,widht=3", "has no option 'widht'. It has width,"),
        ("--recipe sif-svm,codebook=8", "has no option 'codebook'"),
        ("--recipe kons-dnn,width=0", "width=0: Input should be greater"),
        ("--recipe kons --class dog", "No clip is labelled 'dog'"),
        ("--splits 5", "need a --recipe"),
        ("--recipe kons --recipe default", "Several recipes need"),
        ("--plot det.docx", "must end in"),
    ],
)
def test_mistakes_are_named_before_any_work(takes, command, options, message):
    assert message in command("evaluate", takes / "manifest.csv", *options.split(), fails=True)

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from safetensors import safe_open

import castline
from castline import Cast, CastError, UsageError
from castline.demo import COLLINS, HOPPER, portrait
from castline.model.arrays import Faces, unit
from castline.model.weights import Weights
from castline.passes.faces.crops import to_jpeg
from castline.runtime.tensors import tensors_of, weights_of
from castline.runtime.threads import single_threaded_torch
from castline.runtime.verifier import Verifier
from castline.training import loop
from castline.training.boxes import best_iou, negatives, positives
from castline.training.validation import roc_auc, stranger_threshold
from support.footage import DEMO_APPEARANCES, assert_appearances

FACE_BOX = np.array([[85, 70, 215, 225]])


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def people(pack):
    """Ten made-up people, each a pattern and a direction, with four noisy photos each."""
    chance, references = np.random.default_rng(0), []
    for _ in range(10):
        patterns = chance.uniform(40, 215, (7, 7, 3)) + chance.normal(0, 10, (4, 7, 7, 3))
        crops = [to_jpeg(np.kron(pattern, np.ones((16, 16, 1))).clip(0, 255).astype(np.uint8)) for pattern in patterns]
        embeddings = unit(chance.normal(size=128) + 0.8 * chance.normal(size=(4, 128))).astype(np.float32)
        references.append(Faces(embeddings, np.ones(4), crops=crops))
    return Cast(list("ABCDEFGHIJ"), references, pack.id, [])


@pytest.fixture(scope="module")
def trained(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    with castline.Engine(library=folder / "library") as engine:
        for on in ("pixels", "embeddings"):
            castline.train_siamese(engine, people, folder / on, on=on, steps=20)
    return folder


@pytest.mark.parametrize("on", ["pixels", "embeddings"])
def test_a_siamese_network_tells_apart_people_it_never_saw(trained, on):
    with safe_open(trained / on, "pt") as file:
        facts = json.loads(file.metadata()["castline"])
    assert (facts["training"]["people"], facts["validation"]["people"]) == (8, 2)
    assert facts["validation"]["roc_auc"] > 0.95


def test_an_interrupted_training_ends_as_an_unbroken_one(engine, people, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    steps = []

    def interrupt(stage, done, total):
        steps.append(done)
        if done == 2:
            raise KeyboardInterrupt

    def train(name, **options):
        castline.train_siamese(engine, people, tmp_path / name, steps=4, **options)
        return (tmp_path / name).read_bytes()

    with pytest.raises(KeyboardInterrupt):
        train("resumed", progress=interrupt)
    with pytest.raises(UsageError, match="other photos or options"):
        train("resumed", seed=1)
    assert train("resumed", progress=interrupt) == train("unbroken") != train("another", seed=1)
    assert steps == [1, 2, 3, 4] and not list(tmp_path.glob("*.checkpoint"))


def test_training_refuses_bad_input_and_overwrites_nothing(engine, people, cast, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(UsageError, match="exists and is not siamese weights"):
        castline.train_siamese(engine, people, tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
    with pytest.raises(UsageError, match="folder is missing"):
        castline.train_siamese(engine, people, tmp_path / "nowhere" / "out")
    with pytest.raises(UsageError, match="steps start at 1"):
        castline.train_verifier(engine, cast, tmp_path / "out", steps=0)
    with pytest.raises(CastError, match="needs 4 people"):
        castline.train_siamese(engine, replace(people, names=["A"], references=people.references[:1]), tmp_path / "out")


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a,b", "must name the columns"),
        ("file,left,top,right,bottom\nGrace Hopper.jpg,9,9,1,x", "line 2"),
        ("file,left,top,right,bottom\nabsent.jpg,1,1,9,9", "absent.jpg, which is not a photo"),
        ("file,left,top,right,bottom\nGrace Hopper.jpg,85,70,215,225", "at least two"),
    ],
)
def test_bad_boxes_are_explained(command, cast, tmp_path, rows, complaint):
    (tmp_path / "boxes.csv").write_text(rows)
    run = command("train", "verifier", cast, "-o", tmp_path / "out", "--boxes", tmp_path / "boxes.csv")
    assert run.exit_code == 2 and complaint in run.stderr


def test_crops_keep_to_their_overlaps():
    chance = np.random.default_rng(0)
    on, off = positives(FACE_BOX, 50, chance), negatives((300, 340), FACE_BOX, 50, chance)
    assert best_iou(np.array([[85, 70, 150, 225]]), FACE_BOX) == 0.5
    assert len(on) == len(off) == 50 and best_iou(on, FACE_BOX).min() > 0.75 and best_iou(off, FACE_BOX).max() < 0.25


def test_scores_and_threshold():
    assert roc_auc(np.array([0.1, 0.4, 0.4, 0.8]), np.array([False, False, True, True])) == 0.875
    assert stranger_threshold(np.array([5.0, 4, 3, -9]), np.array([1.0, 0, 0, -1])) == 2


@pytest.mark.parametrize("labels", ["model-labelled", "given"])
def test_the_verifier_learns_faces(command, tmp_path, labels):
    (tmp_path / "photos").mkdir()
    for name, size in (("a", 1), ("b", 2), ("c", 5)):  # The last is shrunk on reading, and its box with it.
        portrait(HOPPER).resize((300 * size, 340 * size)).save(tmp_path / "photos" / f"{name}.jpg")
        with (tmp_path / "boxes.csv").open("a") as file:
            print("file,left,top,right,bottom\n" * (size == 1) + f"{name}.jpg", *FACE_BOX[0] * size, sep=",", file=file)
    boxes = ["--boxes", tmp_path / "boxes.csv"] if labels == "given" else []
    run = command("train", "verifier", tmp_path / "photos", "-o", tmp_path / "out", "--steps", 25, "--json", *boxes)
    facts = json.loads(run.stdout)
    assert facts["boxes"] == labels and facts["training"]["photos"] == 2 and facts["validation"]["accuracy"] > 0.9


def test_a_verifier_filters_enrolment_and_has_its_own_cache(engine, cast, tmp_path):
    def reasons(log_odds):
        tensors = {name: torch.zeros_like(tensor) for name, tensor in Verifier().state_dict().items()}
        tensors[list(tensors)[-1]] += log_odds
        (tmp_path / "verifier").write_bytes(weights_of(tensors, "verifier", {}).content)
        with castline.Engine(verifier=tmp_path / "verifier") as verifying:
            return {verdicts[0].problem for verdicts in verifying.review(cast).people.values()}

    assert not engine.review(cast).left_out
    assert reasons(-1) == {"not a face, says the verifier"} and reasons(1) == {None}


def with_threshold(source, threshold, target):
    weights = Weights.read(source, "siamese")
    target.write_bytes(weights_of(tensors_of(weights), "siamese", weights.facts | {"threshold": threshold}).content)
    return target


@pytest.fixture
def pixel_weights(trained, tmp_path):
    """Made-up people give no threshold for real faces, so this names everyone."""
    return with_threshold(trained / "pixels", -1000, tmp_path / "pixels")


def test_siamese_names_tracks_rejects_strangers_and_follows_its_weights(trained, clip, cast, tmp_path):
    file = with_threshold(
        trained / "embeddings", Weights.read(trained / "embeddings", "siamese").facts["threshold"], tmp_path / "w"
    )
    with castline.Engine(weights=file) as engine:
        both = engine.enrol(cast)
        assert_appearances(engine.label(clip, both, method="siamese"), DEMO_APPEARANCES)
        one = replace(both, names=both.names[:1], references=both.references[:1])
        assert_appearances(engine.label(clip, one, method="siamese"), {COLLINS: DEMO_APPEARANCES[COLLINS]})
        engine.label(clip, both, method="siamese")
    assert not castline.label(clip, cast, method="siamese", weights=with_threshold(file, 1000, file)).people


def test_stored_pixel_weights_serve_refining_correcting_and_forgetting(pixel_weights, clip, tmp_path):
    (cast := tmp_path / "cast").mkdir()
    for name in (COLLINS, HOPPER):
        portrait(name).save(cast / f"{name}.jpg")
    with castline.Engine(weights=pixel_weights) as engine:
        *_, last = castline.label_live(engine, clip, cast, method="siamese")
        assert_appearances(last.result, DEMO_APPEARANCES)
        (hoppers_crop,) = engine.enrol(cast).references[1].crops
    pixel_weights.unlink()
    with castline.Engine() as engine:
        library = engine.library
        for new_cast in (None, engine.enrol(cast)):
            assert_appearances(next(castline.refine(library, new_cast)), DEMO_APPEARANCES)
        library.corrections.assign([(clip, last.result.tracks[0].id)], "Pilot")
        assert {person.name for person in library.result(clip).people} == {"Pilot", HOPPER}
        library.forget_person(HOPPER)
        assert [person.name for person in library.result(clip).people] == ["Pilot"]
        assert hoppers_crop not in [jpeg for (jpeg,) in library.store.database.run("SELECT jpeg FROM cast_crops")]


def test_wrong_weights_are_refused_before_any_decoding(command, trained, clip, cast, tmp_path, library_folder):
    (tmp_path / "short").write_bytes((trained / "pixels").read_bytes()[:-9])
    weights = Weights.read(trained / "embeddings", "siamese")
    (tmp_path / "foreign").write_bytes(weights_of(tensors_of(weights), "siamese", {"embedder": "arcface:00"}).content)
    for options, complaint in {
        ("--method", "siamese"): "needs weights",
        ("--weights", trained / "pixels"): "goes with --method siamese",
        ("--method", "siamese", "--weights", clip): "not a file that `castline train` wrote",
        ("--method", "siamese", "--weights", tmp_path / "short"): "damaged",
        ("--method", "siamese", "--weights", tmp_path / "foreign"): "trained on embeddings of arcface:00",
        ("--verifier", trained / "pixels"): "holds siamese weights",
    }.items():
        run = command("label", clip, *options)
        assert run.exit_code == 2 and complaint in run.stderr
    assert not command("status", "--json").stdout


def test_the_caller_gets_torch_s_threads_back_from_overlapping_and_interrupted_jobs(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    with pytest.raises(KeyboardInterrupt), single_threaded_torch():
        with single_threaded_torch():
            assert torch.get_num_threads() == 1
        assert torch.get_num_threads() == 1
        raise KeyboardInterrupt
    assert torch.get_num_threads() == 3


def test_plain_labelling_imports_no_torch(engine, clip, cast):
    engine.label(clip)
    engine.enrol(cast)
    code = "import sys, castline; castline.label(*sys.argv[1:]); print({'torch', 'safetensors'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code, clip, cast], text=True) == "set()\n"

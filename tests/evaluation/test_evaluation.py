import json

import pytest
from PIL import Image

from castline import UsageError
from castline.evaluation.scoring import score
from castline.evaluation.truth import TrueTrack, read_truth

HEADER = "name,start_s,end_s,left,top,right,bottom\n"
TRUTH = [TrueTrack("Zoë", 0.5, 2, (0, 0, 100, 100)), TrueTrack(None, 2, 3, (0, 0, 100, 100))]


def test_every_kind_of_outcome_is_counted():
    cases = [("Ada", "Ada"), ("Ada", "Bo"), ("Ada", None), ("Bo", "Bo"), (None, None), (None, "Bo")]
    truth = [TrueTrack(name, 2 * n, 2 * n + 2, (0, 0, 100, 100)) for n, (name, _) in enumerate([*cases, ("Bo", 0)])]
    tracks = [
        {"name": name, "confidence": 1, "start_s": 2 * n, "end_s": 2 * n + 1, "boxes": [[2 * n, 30, 30, 70, 70]]}
        for n, (_, name) in enumerate(cases)
    ]
    tracks.append({**tracks[3], "boxes": [[12, 200, 0, 260, 60]]})
    assert score(truth, {"tracks": tracks}).to_json() == {
        "tracks": 7,
        "accuracy": round(3 / 7, 4),
        "timing": round(3 / 7, 4),
        "not_found": 1,
        "strangers": 2,
        "strangers_named": 1,
        "people": [
            {"name": "Ada", "tracks": 3, "precision": 1, "recall": 0.3333},
            {"name": "Bo", "tracks": 2, "precision": 0.3333, "recall": 0.5},
        ],
    }


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Zoë,0.5,2,0,0,100,100\n,2,3,0,0,100,100\n",
        "\ufeffEpisode 1\r\n\r\n"
        + HEADER.replace(",", ";").title()
        + "Zoe\u0308\xa0;0,5;2;0;0;100;100\r\n;;;;;;\r\n;2;3;0;0;100;100",
        "left\ttop\tright\tbottom\tname\tstart_s\tend_s\tnote\n0\t0\t100\t100\tZoë\t.5\t2\tx\n0\t0\t100\t100\t\t2\t3\n",
    ],
)
def test_truth_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_truth(tmp_path / "t.csv") == TRUTH


@pytest.mark.parametrize("row", ["Ada;12,345;1.250,5;1.100;90;1\xa0290;360", "Ada\0;12.345;1,250.5;1,100;90;1 290;360"])
def test_the_file_shows_which_mark_is_for_decimals(tmp_path, row):
    (tmp_path / "t.csv").write_bytes(f"Name;Start (s);End (s);Left;Top;Right;Bottom\n{row}".encode())
    assert read_truth(tmp_path / "t.csv") == [TrueTrack("Ada", 12.345, 1250.5, (1100, 90, 1290, 360))]


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("t.csv", HEADER + "Ada,soon,2,0,0,9,9", "line 2: start_s is 'soon'"),
        ("t.csv", HEADER + 'Ada,1,"1,250",0,0,9,9', "decimals or thousands"),
        ("t.csv", HEADER + "Ada,0,5,2,0,0,9,9", "more cells"),
        ("t.csv", HEADER + "Ada,3,2,0,0,9,9", "must be less"),
        ("t.csv", "name,start_s\nAda,1", "end_s, left, top, right, bottom missing"),
        ("t.csv", HEADER + "Total,1,2,0,0,9,9", "row of totals"),
        ("t.csv", HEADER, "holds no tracks"),
        ("t.json", "[]", "expected"),
        ("t.json", "{", "line 1 column 2"),
    ],
)
def test_a_mistake_in_the_truth_is_named(tmp_path, name, text, complaint):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=complaint):
        read_truth(tmp_path / name)


def test_the_command_scores_a_video_or_its_json(command, clip, cast, tmp_path):
    (tmp_path / "r.json").write_text(command("label", clip, "--cast", cast, "--json").stdout)
    truth = [
        {"name": "Eileen Collins", "start_s": 0, "end_s": 2, "box": [220, 80, 400, 220]},
        {"name": "$\\Ke$ha", "start_s": 2, "end_s": 4, "box": [250, 90, 430, 250]},
    ]
    (tmp_path / "t.json").write_text(json.dumps({"tracks": truth}))
    table = command("eval", clip, "--truth", tmp_path / "t.json", "--plot", tmp_path / "p.png").stdout
    assert table.startswith("Track accuracy 50.0% of 2") and Image.open(tmp_path / "p.png").width > 300
    scores = json.loads(command("eval", tmp_path / "r.json", "--truth", tmp_path / "t.json", "--json").stdout)
    assert (scores["accuracy"], scores["not_found"]) == (0.5, 0)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            "Time (s);Name;x;View\n1,0;eileen COLLINS.;0,5;\n1,0;Ada;;either\n3;Ada;;\n4,5;;;\n6;Grace Hopper;0,9;",
        ),
        (
            "a.json",
            """{"moments": [{"time_s": 1, "people": {"Eileen Collins": {"x": 0.5}, "Ada": {"view": "either"}}},
            {"time_s": 3, "people": {"Ada": {}}}, {"time_s": 4.5, "people": {}},
            {"time_s": 6, "people": {"Grace Hopper": {"x": 0.9}}}]}""",
        ),
    ],
)
def test_the_command_scores_moments(command, engine, clip, cast, tmp_path, name, text):
    engine.label(clip, cast)
    (tmp_path / name).write_text(text)
    scores = json.loads(command("eval", clip, "--truth", tmp_path / name, "--json").stdout)
    assert (scores["moments"], scores["heads"], scores["found"]) == (4, 3, 0.3333)
    wrong = [(each["time_s"], each["name"]) for each in scores["wrong"]]
    assert wrong == [(3, "Grace Hopper"), (6, "Eileen Collins"), (6, "Grace Hopper")]
    assert "Found 33.3% of 3 heads" in command("eval", clip, "--truth", tmp_path / name).stdout

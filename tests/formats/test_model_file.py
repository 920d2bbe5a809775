import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anfis_fpga import AnfisError, Model, Variable, load, save
from anfis_fpga.formats.model_file import dumps

VERSION_1 = Path(__file__).parent / "fixtures" / "model-v1.json"


def test_version_1_opens():
    model = load(VERSION_1)
    assert model.inputs == (Variable("bean", 20, 240, "°C"), Variable("air", 0, 1))
    assert model.output == Variable("heat", 0, 100, "%")
    assert (model.input_bits, model.output_bits, model.training["rows"]) == (12, 32, 121)
    assert model.predict([[150.5, 0], [240, 1]]) == pytest.approx([60.25, 0.1])


@given(st.lists(st.integers(2, 4), min_size=1, max_size=4), st.text(), st.integers(-200, 200))
def test_round_trip_is_exact(tmp_path_factory, shape, name, exponent):
    rng = np.random.default_rng(len(name))
    knots = {f"{name}{i}": np.sort(rng.normal(size=n)) for i, n in enumerate(shape)}
    model = Model.from_grid(knots, rng.normal(size=shape) * 10.0**exponent, name)
    save(model, path := tmp_path_factory.getbasetemp() / "round.json")
    back = load(path)
    assert (back.inputs, back.output) == (model.inputs, model.output)
    assert all(map(np.array_equal, back.knots, model.knots))
    assert np.array_equal(back.consequents, model.consequents)


def test_training_record_becomes_strict_json():
    record = {"rmse": np.float32("nan"), "curve": np.arange(2), "rows": np.int64(3)}
    text = dumps(replace(load(VERSION_1), training=record))
    assert json.loads(text)["training"] == {"rmse": None, "curve": [0, 1], "rows": 3}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 7', "model file has format version 7.*upgrade"),
        ("anfis-fpga-model", "other", "not a model file"),
        ("60.25, 70.0", "60.25", "equally long lists"),
        ("60.25", "NaN", "consequents must be numbers"),
        ("60.25", '"60.25"', "consequents"),
        ("60.25", "9" * 400, "damaged"),
        ('"air",', r'"\ud800",', "damaged"),
        ("150.5", "300", "must rise"),
        ('"air",', '"air"', r"line \d+, column \d+"),
    ],
)
def test_broken_file_names_the_fault(tmp_path, old, new, message):
    (path := tmp_path / "m.json").write_bytes(
        VERSION_1.read_bytes().replace(old.encode(), new.encode())
    )
    with pytest.raises(AnfisError, match=f"m.json.*{message}"):
        load(path)


@pytest.mark.parametrize("wrong", [None, True, -1.5, [[], 1], [{"a": 1}], [[[1], [1, 2]]]])
def test_any_field_of_the_wrong_kind_is_one_error(tmp_path, wrong):
    document = json.loads(VERSION_1.read_bytes())
    for record in (document, document["inputs"][0], document["output"]):
        for key, right in record.items():
            if type(right) is type(wrong) is float:
                continue
            record[key] = wrong
            (path := tmp_path / "m.json").write_text(json.dumps(document))
            with pytest.raises(AnfisError, match=r"m\.json"):
                load(path)
            record[key] = right

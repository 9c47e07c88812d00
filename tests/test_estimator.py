import gc
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import smm4h
from smm4h import PostClassifier, UserError
from tests.easy import FAST, posts, posts_with_several_labels

TEXTS, LABELS = map(list, zip(*((text, int(label)) for _, text, label in posts(120, 0)), strict=True))
NEW = ["fever cough fever the", "the news today"]
QUICK = {"folds": 2}


@pytest.mark.parametrize(
    "names", [(0, 1), (False, True), ("well", "ill"), ("none", "NA"), (10, 9), (0.0, 1.0), (-1, 1)]
)
@pytest.mark.parametrize("container", [list, pd.Series])
def test_labels_come_back_in_the_type_that_they_were_given_in(names, container):
    model = PostClassifier("linear", QUICK).fit(container(TEXTS), container([names[label] for label in LABELS]))
    predicted = model.predict(np.array(NEW)).tolist()
    assert predicted == [names[1], names[0]] and type(predicted[0]) is type(names[0])
    assert model.classes_.tolist() == sorted(names)
    assert model.classes_[model.predict_proba(pd.DataFrame({"text": NEW})).argmax(1)].tolist() == predicted


def test_it_works_in_cross_validation_a_pipeline_and_a_grid():
    model = PostClassifier("linear", QUICK)
    assert is_classifier(model) and clone(model).get_params() == {"model": "linear", "settings": QUICK}
    assert cross_val_score(model, TEXTS, LABELS, cv=2, scoring="roc_auc").mean() > 0.8
    steps = make_pipeline(FunctionTransformer(lambda texts: [text.upper() for text in texts]), model)
    grid = GridSearchCV(steps, {"postclassifier__settings__balance": ["none", "weights"]}, cv=2, scoring="f1")
    assert grid.fit(TEXTS, LABELS).best_score_ > 0.7 and grid.predict(NEW).tolist() == [1, 0]
    assert model.settings == {"folds": 2}


def test_an_encoder_pickles_and_saves_as_an_ordinary_model(tiny_bert, tmp_path, capsys):
    model = PostClassifier(tiny_bert, FAST | {"folds": 1}).fit(TEXTS, LABELS)
    expected, pickled, folder = model.predict_proba(NEW), pickle.dumps(model), model.model_.folder
    del model
    gc.collect()
    assert not folder.exists() and capsys.readouterr().out == ""
    pickle.loads(pickled).save_pretrained(tmp_path / "saved")
    np.testing.assert_allclose(smm4h.load(tmp_path / "saved").predict_proba(NEW), expected)


def test_several_labels_come_back_as_lists_or_as_a_matrix():
    texts, sets = zip(*((text, json.loads(cell)) for _, text, cell in posts_with_several_labels(150, 1)), strict=True)
    assert PostClassifier("linear", QUICK).fit(texts, sets).predict(NEW) == [["cough", "fever"], []]
    matrix = MultiLabelBinarizer().fit_transform(sets)
    assert PostClassifier("linear", QUICK).fit(texts, matrix).predict(NEW).tolist() == [[1, 1, 0], [0, 0, 0]]
    assert cross_val_score(PostClassifier("linear", QUICK), texts, matrix, cv=2, scoring="f1_macro").mean() > 0.8


def test_mistakes_are_named():
    model = PostClassifier("linear")
    with pytest.raises(NotFittedError):
        model.predict(NEW)
    for texts, labels, message in (
        (TEXTS, [None, *LABELS[1:]], "no label"),
        (LABELS, LABELS, "strings"),
        ("a", [1], "column"),
    ):
        with pytest.raises(UserError, match=message):
            model.fit(texts, labels)
    with pytest.raises(UserError, match="Did you mean"):
        PostClassifier("linear", {"fold": 2}).fit(TEXTS, LABELS)


def test_a_model_outlives_its_estimator(tmp_path):
    model = PostClassifier("linear", QUICK).fit(TEXTS, LABELS).model_
    gc.collect()
    model.save_pretrained(tmp_path / "model")
    assert smm4h.load(tmp_path / "model").predict(NEW) == ["1", "0"]

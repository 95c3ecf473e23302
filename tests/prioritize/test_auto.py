import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from core.corpora.sentences import read_results
from core.errors import EarmarkError
from core.prioritize.features import token_features
from core.prioritize.methods import fit, fit_risk
from core.prioritize.prior import load_prior, save_prior, token_errors, train_prior
from core.storage.workspace import ASSETS
from core.text.align import align
from core.text.language import zipf
from core.text.normalize import NORMALIZERS, split_words, tokenize

# Synthetic speech through a real recognizer. The bundled prior has not seen it.
PAIRS = read_results(ASSETS / "prioritize" / "wav2vec2-base-960h.csv").pairs
SHUFFLED = [PAIRS[at] for at in np.random.default_rng(0).permutation(len(PAIRS))]  # its speakers take turns
SEED, UNSEEN = SHUFFLED[:160], SHUFFLED[160:]


def risks_and_misses(model, pairs):
    rows = [align(*pair) for pair in pairs]
    return np.concatenate(model.token_risks([row.reference for row in rows])), token_errors(rows)[0]


def risk_of(model, text, word):
    return next(each for each in model.word_risks(text) if each.word == word)


def test_the_prior_alone_finds_missed_words_better_than_rarity():
    risks, missed = risks_and_misses(fit_risk(), PAIRS)
    rarity = [-zipf(token) for said, _ in PAIRS for token in tokenize(said)]
    assert roc_auc_score(missed, risks) > roc_auc_score(missed, rarity) > 0.7


def test_risks_are_calibrated_on_unseen_sentences():
    risks, missed = risks_and_misses(fit_risk(SEED), UNSEEN)
    for band in np.array_split(np.argsort(risks), 5):
        assert risks[band].mean() == pytest.approx(missed[band].mean(), abs=0.05)


def test_expected_errors_add_up_to_those_found():
    expected = fit_risk(SEED).expected_errors([said for said, _ in UNSEEN]).sum()
    assert expected == pytest.approx(sum(align(*pair).errors for pair in UNSEEN), rel=0.15)


def test_results_teach_a_word():
    text = "Please open the window now"
    seed = [(said, said) for said, _ in SEED] + [(f"a {n} window", f"a {n} widow") for n in "bcdefghjklmp"]
    model = fit_risk(seed)
    assert risk_of(model, text, "window").risk > 5 * risk_of(model, text, "open").risk
    assert "missed 12 of" in risk_of(model, text, "window").reason


def test_results_teach_a_sound_that_carries_over_to_new_words():
    def lisp(text):
        return " ".join("x" if "sh" in token else token for token in tokenize(text))

    model, text = fit_risk([(said, lisp(said)) for said, _ in PAIRS]), "the mushy muddy path"
    assert "mushy" not in model.offsets
    assert risk_of(model, text, "mushy").risk > 3 * risk_of(model, text, "muddy").risk


def test_results_teach_that_a_recognizer_drops_the_end_of_long_recordings():
    texts = [" ".join(said for said, _ in PAIRS[at : at + 2 + at % 7]) for at in range(0, 480, 8)]
    model = fit_risk([(text, " ".join(text.split()[:40])) for text in texts])
    risks = model.word_risks(" ".join(said for said, _ in PAIRS[500:509]))
    assert risks[-3].risk > 0.8 and "late in a long sentence" in risks[-3].reason
    assert np.mean([each.risk for each in risks[:20]]) < 0.05


def test_results_teach_insertions():
    texts = [said for said, _ in UNSEEN]
    expected = fit_risk([(said, f"{said} thank you") for said, _ in SEED]).expected_errors(texts)
    assert expected.mean() == pytest.approx(2, abs=0.3)


def test_a_seed_without_errors_lowers_the_risks_and_keeps_an_order():
    texts = ["It was a good day for it.", "Okonkwo braised the kohlrabi."]
    clean = fit_risk([(said, said) for said, _ in SEED]).expected_errors(texts)
    assert 0 < clean[0] < clean[1] < fit_risk().expected_errors(texts)[1] / 5


def test_the_score_is_expected_errors_a_minute():
    texts = ["Turn left at the harbor."] * 2
    scores = fit("auto", SEED)(texts, np.array([30.0, 120.0]))
    assert scores == pytest.approx(fit_risk(SEED).expected_errors(texts) * [2, 0.5])


def test_a_sentence_scores_the_same_whatever_its_neighbours():
    texts, model = ["", "Go.", "—", *(said for said, _ in PAIRS[:20])], fit_risk(SEED)
    alone = [model.expected_errors([text])[0] for text in texts]
    assert model.expected_errors(texts) == pytest.approx(alone, rel=1e-5)
    assert alone[0] == alone[2] == 0


def test_reasons_name_what_is_true_of_the_word():
    model, text = fit_risk(), "Then Okonkwo rode to the — castle"
    assert "not in the dictionary" in risk_of(model, text, "Okonkwo").reason
    assert "sounds like “road”" in risk_of(model, "They took the rode to town", "rode").reason
    assert risk_of(model, text, "the").reason == "common word"
    assert (risk_of(model, text, "—").risk, risk_of(model, text, "—").reason) == (0, "not scored")


@given(st.text(max_size=30), st.sampled_from(list(NORMALIZERS)))
def test_any_text_gets_a_risk_for_each_written_word(text, normalizer):
    model = fit_risk(normalizer=normalizer)
    risks = model.word_risks(text)
    assert [each.word for each in risks] == text.split()
    assert all(0 <= each.risk <= 1 and each.reason for each in risks)
    assert np.isfinite(model.expected_errors([text])).all()


def test_features_of_a_known_sentence():
    features = token_features([split_words("Go now"), split_words("We met Anna's NATO friend in 1984")])
    flagged = {name: np.flatnonzero(features[name]).tolist() for name in features}
    assert (flagged["edge.first"], flagged["edge.last"]) == ([0, 2], [1, 9])
    assert (flagged["name.capital"], flagged["name.acronym"]) == ([4, 5, 6], [6])
    assert (flagged["contraction.apostrophe"], flagged["number.digits"]) == ([4, 5], [9])
    assert features["company.after"][2] == features["rarity.zipf"][3]


def test_insertions_go_to_the_words_that_they_touch():
    rows = [align("the dishwasher broke", "the dish wash her broke"), align("go home", "well go home now")]
    missed, inserted = token_errors(rows)
    assert (missed.tolist(), inserted.tolist()) == ([0, 1, 0, 0, 0], [0, 2, 0, 1, 1])


def test_a_trained_prior_learns_a_planted_cause_and_survives_its_file(tmp_path):
    def without_first(text):
        return " ".join(tokenize(text)[1:])

    save_prior(
        train_prior([[align(said, without_first(said)) for said, _ in SEED]]), tmp_path / "p", credit=""
    )
    prior = load_prior(tmp_path / "p")
    assert prior.features[prior.missed[1:].argmax()] == "edge.first"
    with pytest.raises(EarmarkError, match="other features"):
        prior.design(token_features([split_words("hello")]).iloc[:, 1:])

from core.corpora.sentences import read_results, read_texts, text_keys
from core.prioritize import example
from core.prioritize.auto import fit_risk_model
from core.prioritize.cost import Budget, Cost
from core.prioritize.findings import examine
from core.prioritize.plan import Choices, make_plan, not_yet_recorded, score_sentences, training_on


def test_the_example_is_large_varied_and_hard_enough():
    texts = read_texts(example.TEXTS)
    keys = text_keys(texts)
    assert len(set(keys)) == len(keys) >= 600
    assert len({word for key in keys for word in key.split()}) > 1500
    assert 0.1 < examine(read_results(example.RESULTS)).rates.wer < 0.3


def test_every_sentence_has_audio_and_both_transcripts():
    rows = read_texts(example.TEXTS).rows[["id", "text"]]
    assert {file.stem for file in example.AUDIO.iterdir()} == set(rows["id"])
    for path in (example.RESULTS, example.SECOND_RESULTS):
        assert read_results(path).rows[["id", "text"]].equals(rows)
    seed = read_results(example.SEED)
    assert seed.pairs == example.record(seed.rows["id"].tolist()).pairs


def test_the_script_holds_far_more_real_errors_than_a_random_one():
    seed = read_results(example.SEED)
    left, training = not_yet_recorded(read_texts(example.TEXTS), seed), training_on(seed, "english")
    scores = score_sentences(left, "auto", training, fit_risk_model(training))
    plan = make_plan(left, scores, Choices(Budget(5, "minutes"), Cost(overhead=2)))
    found, at_random = example.errors_found(plan.ranking, "english")
    assert found == examine(example.record(plan.script["id"].tolist())).rates.errors
    assert found > 1.5 * at_random

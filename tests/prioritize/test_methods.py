from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from core.errors import Cancelled, EarmarkError
from core.prioritize import bert, network, pep
from core.prioritize.methods import METHODS, fit
from core.prioritize.ranker import Training
from core.text.align import align
from core.text.phonemes import PHONEMES

EASY = ["the", "red", "cat", "dog", "ran", "to", "a", "big", "hill", "and"]
TRAINED = [name for name, method in METHODS.items() if method.needs_results]


def planted(count, seed):
    """Half the sentences hold "shoe", the one word that the recognizer misses."""
    rng = np.random.default_rng(seed)
    sentences = [[*rng.choice(EASY, 4), "shoe" if at % 2 else "cat"] for at in range(count)]
    return [" ".join(rng.permutation(words)) for words in sentences]


RESULTS = [(text, text.replace("shoe", "egg")) for text in planted(64, seed=0)]


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *EASY, "shoe", "##s"]
    transformers.BertTokenizer(vocab={word: at for at, word in enumerate(vocabulary)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(
        folder
    )
    return folder


@pytest.fixture(autouse=True)
def quick_training(tiny_bert, monkeypatch):
    """A small BERT with random weights stands in, so it needs a faster rate than the real one."""
    monkeypatch.setenv("EARMARK_BERT", str(tiny_bert))
    for module, name in ((bert, "PROPHET"), (bert, "CROSSASR"), (pep, "SCHEDULE")):
        quick = replace(getattr(module, name), learning_rate=5e-3, epochs=15, patience=15, bfloat16=False)
        monkeypatch.setattr(module, name, quick)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def scores(method, texts, results=RESULTS, **options):
    return fit(method, results, **options)(texts, np.ones(len(texts)))


@pytest.mark.parametrize("method", ["auto", *TRAINED])
def test_a_learner_finds_the_planted_word(method):
    found = scores(method, planted(20, seed=1))
    assert found[1::2].min() > found[::2].max()


@pytest.mark.parametrize("method", METHODS)
def test_odd_texts_get_finite_scores(method):
    ranker = fit(method, RESULTS)
    for texts in (["", "—", "你好", "a", "the cat " * 400, "9" * 50], ["—"], []):
        found = ranker(texts, np.ones(len(texts)))
        assert found.shape == (len(texts),) and np.isfinite(found).all() and (found >= 0).all()


@pytest.mark.parametrize("method", ["random", "prophet"])
def test_the_seed_decides(method):
    first, again, other = (scores(method, planted(6, 1), RESULTS[:16], seed=seed) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_the_baselines():
    texts = ["it is in the house", "kohlrabi gratin for lunch", "go on"]
    assert scores("shortest-first", texts).argsort().tolist() == [0, 1, 2]
    assert scores("rarest-words", texts).argmax() == 1


@pytest.mark.parametrize("method", TRAINED)
@pytest.mark.parametrize(
    ("results", "message"),
    [([], "at least 2"), ([("a cat", "A cat."), ("a dog", "a dog")], "missed no word")],
)
def test_nothing_to_learn_from_points_to_auto(method, results, message):
    with pytest.raises(EarmarkError, match=f"{message}.*'auto'"):
        fit(method, results)


def test_an_unknown_method_lists_the_known():
    with pytest.raises(EarmarkError, match="auto, prophet"):
        fit("profit")


def test_training_can_be_cancelled():
    def cancel(stage, done, total):
        raise Cancelled(stage)

    with pytest.raises(Cancelled, match="Prophet: epoch 1"):
        fit("prophet", RESULTS, progress=cancel)


def test_subwords_take_their_words_label(tiny_bert):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    _, labels = bert.label_subwords(tokenizer, align("the shoes ran", "the egg ran"))
    assert labels == [network.UNLABELLED, 0, 1, 1, 0, network.UNLABELLED]


def test_only_the_changed_phonemes_of_a_word_are_errors():
    ids, labels = pep.label_phonemes(align("the cat sat down", "the cut sat"))
    assert [PHONEMES[at] for at, label in zip(ids, labels, strict=True) if label] == ["AE", "D", "AW", "N"]


def test_padding_does_not_reach_the_phoneme_tagger():
    tagger, short = pep.PhonemeTagger(), [3, 20, 7]
    alone, together = (
        network.predict(tagger, batch, pep.SCHEDULE)[0] for batch in ([short], [short, [5] * 30])
    )
    assert together == pytest.approx(alone, abs=1e-6)


def test_the_best_epoch_is_kept_not_the_last():
    """The validation results contradict the training ones, so the first epoch is the best."""
    validation = [align(text, "shoe" * ("shoe" in text)) for text, _ in RESULTS]
    training = Training([align(*pair) for pair in RESULTS], validation)

    def trained(epochs):
        schedule = replace(pep.SCHEDULE, epochs=epochs, learning_rate=2e-4)  # slow, so it cannot overshoot
        return network.train(pep.PhonemeTagger, pep.label_phonemes, training, schedule).head[-1].weight

    assert torch.equal(trained(1), trained(6))

"""The table of ranking methods, and the calls that fit them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module

from ..errors import EarmarkError
from ..progress import Progress, no_progress
from ..text.align import align
from ..text.language import has_frequencies
from ..text.language_codes import ENGLISH, language_name
from ..text.normalize import DEFAULT_NORMALIZER, language_of
from .auto import RiskModel, fit_risk_model
from .ranker import NothingToLearn, Ranker, Training

Pair = tuple[str, str]  # reference, hypothesis


@dataclass(frozen=True)
class Method:
    title: str
    summary: str
    fitter: str  # "module.function" in this package, imported on use so that torch loads only when needed
    needs_results: bool = False
    slow: bool = False  # trains a network, so a page runs it as a job

    @property
    def learns(self) -> bool:
        return not self.fitter.startswith("baselines.")


_TRAINED = {"needs_results": True, "slow": True}
METHODS = {
    "auto": Method(
        "Auto", "Expected errors per minute, from a bundled prior and your results.", "auto.fit_auto"
    ),
    "prophet": Method(
        "Prophet", "BERT, fine-tuned to flag misrecognized words.", "bert.fit_prophet", **_TRAINED
    ),
    "crossasr": Method(
        "CrossASR", "BERT, fine-tuned to flag sentences with any error.", "bert.fit_crossasr", **_TRAINED
    ),
    "pep": Method("PEP", "A BiLSTM, trained to flag misrecognized phonemes.", "pep.fit_pep", **_TRAINED),
    "pep-d": Method("PEP-D", "PEP, discounting phonemes already covered.", "pep.fit_pep_d", **_TRAINED),
    "phoneme-diverse": Method(
        "Phoneme-diverse", "Greedily covers every phoneme often.", "baselines.fit_phoneme_diverse"
    ),
    "triphone-rich": Method(
        "Triphone-rich", "Greedily evens out the runs of three phonemes.", "baselines.fit_triphone_rich"
    ),
    "rarest-words": Method("Rarest words", "Lowest mean word frequency first.", "baselines.fit_rarest_words"),
    "shortest-first": Method("Shortest first", "Fewest words first.", "baselines.fit_shortest_first"),
    "random": Method("Random", "A shuffle.", "baselines.fit_random"),
}
_FOR_ANY_LANGUAGE = ("auto", "rarest-words", "shortest-first", "random")


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise EarmarkError(f"Unknown ranking method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name]


def can_read(method: str, normalizer: str) -> bool:
    """Whether a method knows the normalizer's language. The phonemes and the usual BERT are English."""
    has_own_bert = find_method(method).fitter.startswith("bert.") and bool(os.environ.get("EARMARK_BERT"))
    return method in _FOR_ANY_LANGUAGE or has_own_bert or language_of(normalizer) == ENGLISH


def require_readable(method: str, normalizer: str) -> None:
    if not can_read(method, normalizer):
        raise EarmarkError(
            f"{METHODS[method].title} knows only English, so it cannot rank "
            f"{language_name(language_of(normalizer))}. Choose from: {', '.join(_FOR_ANY_LANGUAGE)}."
        )


def language_cautions(normalizer: str) -> Iterator[str]:
    if (language := language_of(normalizer)) != ENGLISH and not has_frequencies(language):
        yield f"No word frequencies are known for {language_name(language)}, so no word counts as rare."


def fit(
    method: str,
    results: Sequence[Pair] = (),
    *,
    normalizer: str = DEFAULT_NORMALIZER,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Ranker:
    """A ranker fitted on recorded results. It reports to `progress` while it scores, too."""
    aligned = [align(*pair, normalizer) for pair in results]
    return fit_aligned(method, Training(aligned, (), normalizer, seed, progress))


def fit_aligned(method: str, training: Training) -> Ranker:
    found = find_method(method)
    require_readable(method, training.normalizer)
    if found.needs_results:
        _require_errors(found, training)
    module, function = found.fitter.split(".")
    return getattr(import_module(f".{module}", __package__), function)(training)


def fit_risk(results: Sequence[Pair] = (), *, normalizer: str = DEFAULT_NORMALIZER) -> RiskModel:
    """The model behind `auto`. With no results it is the bundled prior."""
    return fit_risk_model(Training([align(*pair, normalizer) for pair in results], normalizer=normalizer))


def _require_errors(method: Method, training: Training) -> None:
    usable = [row for row in training.results if row.words]
    if len(usable) < 2:
        raise NothingToLearn(
            f"{method.title} learns from recorded results and needs at least 2 sentences, not {len(usable)}. "
            "Add results, or use the method 'auto', which needs none."
        )
    if not any(any(row.missed) for row in usable):
        raise NothingToLearn(
            f"The recognizer missed no word in these {len(usable)} results, so {method.title} has nothing to "
            "learn from. Record more or harder sentences, or use the method 'auto'."
        )

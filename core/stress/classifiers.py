"""Setting up a classifier's stress test: its clips, and the right answer for each."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..ask.answer import UNTOUCHED, Answer
from ..ask.asker import Asker, answers_folder
from ..audit.model.classes import match_classes
from ..corpora.clip_reader import read_clips
from ..corpora.clip_set import NONE
from ..errors import EarmarkError
from ..explain.request import loaded
from ..models.target import TargetChoice, kind_of
from ..requests import Context
from ..tables.sheet import first_few
from ..units import unless_hopeless
from .listing import Entry, Listing
from .options import StressOptions, StressPlan
from .result import Stress
from .run import ASKED_TWICE, read_scores, run


class ClassifierSetup:
    def __init__(self, request: StressOptions, baseline: Stress | None) -> None:
        assert request.clips and request.model
        self.request, self.sweep, found = request, request.edits.resolve(), read_clips(request.clips)
        # Files from many places, such as uploads, go by their own names if those tell them apart.
        own = {each.name: Path(each.name).name for each in found.clips}
        shown = own if request.clips.clips and len(set(own.values())) == len(own) else {}
        every = [Entry(shown.get(c.name, c.name), str(found.folder / c.name), c.label) for c in found.clips]
        title = "your files" if request.clips.clips else found.folder.name
        earlier = (
            {each.digest: each.name for each in baseline.clips} if baseline and baseline.most_clips else {}
        )
        self.listing = Listing(title, every, list(found.notes), dict(found.skipped)).sample(
            request.most_clips, request.seed, earlier, evenly=True
        )
        model = loaded(request.model)
        if not (outputs := len(model.labels or ()) or model.spec.columns):
            answers = Asker(model).sweep(
                (clip, [UNTOUCHED]) for _, clip in self.listing.read(model.sample_rate)
            )
            answered = unless_hopeless(each for (each,) in answers)
            outputs = next(each.rows.shape[1] for each in answered if isinstance(each, Answer))
        # Unnamed classes get numbers. Otherwise they would take the names of subfolders, such as speakers'.
        self.model = replace(model, spec=replace(model.spec, labels=model.spec.class_names(outputs)))
        self.kind, self.classes, self.unmatched = kind_of(model.spec, outputs), dict[str, str](), list[str]()
        if self.kind != "number":
            self._match_classes(outputs)
        elif baseline or request.mapping:
            raise EarmarkError("This model's outputs are plain numbers, so they take no baseline or classes.")
        choice = TargetChoice(request.target, threshold=request.threshold)
        label = choice.resolve(self.model.spec, np.zeros(outputs)).label
        self.choice = replace(choice, label=request.target and label)

    def plan(self) -> StressPlan:
        clips, conditions = len(self.listing.entries), len(self.sweep.conditions)
        first = next(self.listing.read(self.model.sample_rate))[1]
        cost = Asker(self.model).cost(first, clips * (conditions + 1) + min(clips, ASKED_TWICE))
        labels, is_detector = self.model.labels or (), self.kind == "detector"
        return StressPlan(
            clips, conditions, cost.passes, cost.seconds, labels, is_detector, (*self.unmatched,)
        )

    def run(self, context: Context) -> Stress:
        request, spec, columns = self.request, self.model.spec, range(len(self.sweep.conditions))
        asked = (
            (replace(tried, truth=self._truth(tried.label)), clip, columns)
            for tried, clip in self.listing.read(self.model.sample_rate)
        )
        asker, reader = (
            Asker(self.model, answers_folder(context.owner)),
            partial(read_scores, spec, self.choice),
        )
        found = run(asker, spec, reader, asked, self.listing, self.sweep, request.seed, context)
        target = None if self.choice.label is None else str(self.choice.label)
        return replace(
            found,
            target=target,
            threshold=request.threshold,
            mapping=request.mapping,
            most_clips=request.most_clips,
        )

    def _match_classes(self, outputs: int) -> None:
        if not (labels := sorted({each.label for each in self.listing.entries} - {""})):
            if self.request.mapping:
                raise EarmarkError(
                    "The clips have no classes to match. Put each class's clips in a subfolder."
                )
            return
        matching = match_classes(self.model.spec, outputs, labels, self.request.mapping, as_detector=True)
        if matching.audited:
            self.model, self.classes = replace(self.model, spec=matching.model), matching.classes
            self.listing.notes += matching.on_classes
        self.unmatched = matching.unmatched if matching.audited else labels
        if self.unmatched:
            self.listing.notes.append(
                f"No class of the model's matches {first_few(self.unmatched)}, so those clips' flips are "
                "counted, but not whether they are right. To match them, use --map."
            )

    def _truth(self, label: str) -> str:
        """The right answer for a clip of this class, which is empty if it is not known."""
        match, target = self.classes.get(label, ""), self.choice.label
        if match and target is not None:
            return match if match == target else f"not {target}"
        return "" if match == NONE else match

"""Which result is on show, and what it says."""

import numpy as np
import streamlit as st

from core.explain.explanation import Explanation
from core.explain.settings import Settings
from core.explain.truth import truth_warnings
from core.report.escape import for_markdown
from core.report.explanation.view import View
from core.report.explanation.words import evidence, headline, method_note

from .subject import Subject


def best_result(subject: Subject, settings: Settings, target: int | None) -> Explanation | None:
    """The one made with these settings, else the nearest for this model and class."""

    def likeness(result: Explanation) -> tuple[bool, ...]:
        made = result.settings
        return made == settings, made.method == settings.method, made.fill == settings.fill

    same_class = [r for r in subject.results if subject.is_by_this_model(r) and r.target_index == target]
    return max(same_class, key=likeness, default=None)


def show_verdict(view: View, subject: Subject, *, is_preview: bool) -> None:
    if is_preview:
        st.markdown("**The curve sharpens as the model's answers arrive.** You can listen meanwhile.")
    elif view.result:
        st.markdown(f"**{for_markdown(headline(view.result))}** {for_markdown(' '.join(evidence(view)))}")
    elif subject.prediction:
        st.markdown(f"**Press Explain** to see which moments decide “{for_markdown(view.target)}”.")
    elif not (subject.failure or subject.absence):
        st.markdown("Loading the model. If it has to be downloaded, this takes a while the first time.")


def provenance(result: Explanation, subject: Subject, settings: Settings) -> str:
    made = "Recorded earlier. " if result in subject.recorded else ""
    is_final = result.settings == settings or subject.absence
    differs = "" if is_final else " Press Explain to use the settings chosen above."
    return made + method_note(result) + differs


def doubts(view: View, subject: Subject) -> list[str]:
    warnings = [*(subject.prediction.notes if subject.prediction else subject.clip.notes)]
    if subject.absence:
        warnings.append(
            f"You can listen, but masks get no score and no new curve can be made. {subject.absence}"
        )
    if view.truth:
        warnings += truth_warnings(view.truth, view.versions[0].segments)
    if result := view.result:
        warnings += result.warnings
        # Weights loaded by a Python file can change while its fingerprint does not.
        if (
            subject.prediction
            and not (result.half_precision or result.window or subject.prediction.is_in_windows)
            and not np.allclose(result.logits, subject.prediction.logits, rtol=0.01, atol=0.01)
        ):
            warnings.append("The model now answers differently than when this was made. Explain it again.")
    return warnings

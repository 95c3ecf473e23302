"""What is new, gone and changed since a baseline, as the gate would list it."""

import pandas as pd
import streamlit as st

from core.comparison import Comparison
from core.report.escape import for_markdown

from .control_names import naming_controls


def show_comparison(comparison: Comparison, baseline_title: str, title: str) -> None:
    """Draw the verdict and the table of changes.

    The titles head the columns of the baseline and of the model on show.
    """
    if comparison.fails:
        why = for_markdown(naming_controls(" ".join(comparison.obstacles)))
        st.error(f"**{comparison.verdict}.** {why}", icon=":material/cancel:")
    else:
        nothing = " Nothing differs by more than chance would allow." * (not comparison.changes)
        st.success(f"**{comparison.verdict}.**{nothing}", icon=":material/check_circle:")
    if comparison.changes:
        rows = [
            [
                each.state.capitalize(),
                each.subject,
                each.before,
                each.after,
                "Fails" if each.fails else each.note,
            ]
            for each in comparison.ordered
        ]
        table = pd.DataFrame(rows, columns=["Change", "What", "before", "after", "Gate"])
        titles = {"before": f"Baseline: {baseline_title}", "after": f"Now: {title}"}
        st.dataframe(
            table.astype({"before": float, "after": float}).round(2),
            hide_index=True,
            placeholder="",
            column_config={
                name: st.column_config.NumberColumn(text, format="percent", step=0.01)
                for name, text in titles.items()
            },
        )
    for note in comparison.notes:
        st.caption(for_markdown(naming_controls(note)))

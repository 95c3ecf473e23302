"""A picture of the features that the model is given."""

import plotly.graph_objects as go
import streamlit as st

from core.explain.model_input import ComputeInput
from core.models.front_ends import WAVEFORM

from .answers import Answers


def show_model_input(answers: Answers) -> None:
    features = answers.prediction and answers.prediction.model.features
    if not features or features.startswith(WAVEFORM):
        return
    with st.expander("What the model is given"):
        if not (given := answers.ask(ComputeInput(answers.request))):
            st.caption("Computing the features.")
            return
        figure = go.Figure(go.Heatmap(z=given.values.T, colorscale="Viridis", showscale=False))
        figure.update_layout(
            height=200, margin=dict.fromkeys("lrtb", 0), xaxis_title="Frame", yaxis_title="Band"
        )
        st.plotly_chart(figure, config={"displayModeBar": False})
        frames, bands = given.values.shape
        st.caption(
            f"{frames:,} frames of {bands} values, from {given.start:.2f} to {given.end:.2f} s of the clip."
        )

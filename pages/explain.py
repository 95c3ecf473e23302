import streamlit as st

st.title("Which moments made the model say that?")

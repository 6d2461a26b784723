import streamlit as st

st.title("pick")

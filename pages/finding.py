import streamlit as st

st.title("finding")

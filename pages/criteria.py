import streamlit as st

st.title("criteria")

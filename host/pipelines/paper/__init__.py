"""The pipeline of Santi-Jones and Gu (2006): skin, eyes, three face parts, action units, expression."""

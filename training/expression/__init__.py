"""The shipped expression models: a large teacher learns from the labels, and small networks learn from the teacher."""

"""The memories that the cores share: the SDRAM and its arbiter, frames in block RAM, and the scratch memory."""

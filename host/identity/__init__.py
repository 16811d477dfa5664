"""Who a face is: two FFP networks describe it, and the descriptions are matched against a gallery."""

"""Who a face is: an FFP network describes it, and the description is matched against a gallery."""

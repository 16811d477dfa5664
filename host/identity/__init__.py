"""Who a face is: block DCT and LDA as an FFP network, then the nearest match in a gallery."""

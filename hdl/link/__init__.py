"""The serial link: from the UART's pins to the cores' jobs."""

"""The SDRAMs of the shipped boards: their geometry, and their data sheets' timings in nanoseconds."""

IS42S16160 = {  # the -7 grade: 32 MB, 16 bits wide
    "banks": 4,
    "rows": 8192,
    "columns": 512,
    "cas_latency": 3,
    "t_rcd": 20,
    "t_rp": 20,
    "t_rc": 70,
    "t_rfc": 70,
    "t_ras": 45,
    "t_rrd": 15,
    "t_wr": 20,
    "t_refi": 7800,
    "t_power_up": 200_000,
}
IS42S16320 = IS42S16160 | {"columns": 1024}  # the -7 grade: 64 MB

# The ULX3S's batches carry different chips. The smallest geometry and the slowest timings suit them all.
ULX3S = IS42S16160 | {"t_rcd": 21, "t_rp": 21}

# In the package of a GW2AR-18: 8 MB, 32 bits wide. It is a faster grade, for which these timings are safe.
GW2AR = IS42S16160 | {"rows": 2048, "columns": 256, "data_bits": 32, "cas_latency": 2}

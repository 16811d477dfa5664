// Clocks the compiled video harness. See video_cases.py.

#include "design.cc"
#include "export.h"

struct Bench {
    Ports ports;
    State states[2];
    Memories memories;
    bool now = false;
    u64 phase = 0;
};

EXPORT Bench *bench_new() { return new Bench; }

EXPORT void bench_delete(Bench *bench) { delete bench; }

// Keeps what `watch` shows after each edge of the pixel clock, whose rate has 32 fractional bits. Returns their count.
EXPORT u64 bench_run(Bench *bench, u64 drive, u64 clocks, u64 rate, u64 *watched) {
    Ports &ports = bench->ports;
    u64 count = 0;
    ports.drive = drive;
    while (clocks--) {
        bench->phase = uint32_t(bench->phase) + rate;
        ports.video_edge = bench->phase >> 32;
        clock_edge(ports, bench->states[bench->now], bench->states[!bench->now], bench->memories);
        bench->now = !bench->now;
        if (ports.video_edge) watched[count++] = ports.watch;
    }
    return count;
}

// Clocks a compiled core's harness. See compiled.py.

#include "design.cc"
#include "export.h"

struct Bench {
    Ports ports;
    State states[2];
    Memories memories;
    bool now = false;
};

EXPORT Bench *bench_new() { return new Bench; }

EXPORT void bench_delete(Bench *bench) { delete bench; }

EXPORT void bench_tick(Bench *bench, const u64 *job, const u64 *table_write, const u64 *drive, u64 *watch) {
    Ports &ports = bench->ports;
    ports.job__0 = job[0], ports.job__1 = job[1], ports.job__2 = job[2], ports.job__3 = job[3];
    ports.table_write__0 = table_write[0];
    ports.drive__0 = drive[0], ports.drive__1 = drive[1];
    clock_edge(ports, bench->states[bench->now], bench->states[!bench->now], bench->memories);
    bench->now = !bench->now;
    watch[0] = ports.watch__0, watch[1] = ports.watch__1, watch[2] = ports.watch__2, watch[3] = ports.watch__3;
}

// Runs until the first word of `watch` changes, but for no more than `clocks`. Returns the clocks that it ran.
EXPORT int bench_run(Bench *bench, u64 drive_low, u64 drive_high, int clocks, u64 *watch) {
    const u64 zeros[4] = {}, drive[] = {drive_low, drive_high};
    u64 seen[4] = {*watch};
    int ran = 0;
    for (; ran < clocks && seen[0] == *watch; ran++) bench_tick(bench, zeros, zeros, drive, seen);
    *watch = seen[0];
    return ran;
}

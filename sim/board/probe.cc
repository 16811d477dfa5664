// Samples chosen signals of a virtual board, which calls `probe_clock` before each clock edge. See probe.py.

#include "design.cc"
#include "export.h"

struct Recording {
    u64 *samples;
    u64 words;  // of a sample
    u64 armed, skip, count, room;
};

// Returns whether this was the last sample.
EXPORT bool probe_clock(const Ports &ports, const State &now, Recording *recording) {
    if (recording->armed) {
        u64 level;
        trigger(ports, now, &level);
        if (!level) return false;
        recording->armed = false;
    }
    if (recording->skip) {
        recording->skip--;
        return false;
    }
    sample(ports, now, recording->samples + recording->count++ * recording->words);
    return recording->count == recording->room;
}

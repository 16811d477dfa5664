// Clocks the compiled design, and gives it its memories' storage, its serial bytes and its pins. See virtual_board.py.

#include <vector>

#include "design.cc"
#include "export.h"

struct Run {
    const uint8_t *input;
    uint8_t *output;
    const uint16_t *video;  // the camera's pins on each pixel clock
    const uint8_t *flash;   // `flash_size` bytes from the address `flash_start`; the rest is erased
    u64 input_size, output_room, clock_limit, quiet_limit;
    u64 reset, divisor;
    u64 taken, given, clocks, quiet, violation, leds;
    u64 video_size, played, pixel_step, pixel_phase;  // the step is the pixel clock's rate, with 32 fractional bits
    u64 sccb, camera_pulls;
    u64 flash_start, flash_size, flash_violation, to_sensor, from_sensor;
    u64 monitor_step, monitor_phase, monitor_mask, monitored;  // as for the camera's clock
    uint32_t *monitor;  // a ring of the video pins after each of the monitor's clocks; null with no step
    bool (*probe)(const Ports &, const State &, void *);  // see probe.cc; null unless signals are being recorded
    void *recording;
};

struct Board {
    Ports ports;
    State states[2];
    Memories memories;
    std::vector<uint16_t> sdram;
    bool now = false, may_send = false;
};

EXPORT Board *board_new(uint32_t sdram_words) {
    Board *board = new Board;
    board->sdram.resize(sdram_words);
    uint32_t garbage = 1;
    for (auto &word : board->sdram) word = (garbage = garbage * 1664525 + 1013904223) >> 16;
    return board;
}

EXPORT void board_delete(Board *board) { delete board; }

// Stops at a limit, at a violation, after the delimiter that ends a reply, when the camera's model has work, or when
// a recording is full.
template <bool recorded> static void run_clocks(Board *board, Run *run) {
    Ports &ports = board->ports;
    ports.rst = run->reset;
    ports.divisor = run->divisor;
    ports.camera_pulls = run->camera_pulls;
    ports.to_sensor = run->to_sensor;
    run->taken = run->given = run->clocks = 0;
    for (bool stop = false; !stop && run->clocks < run->clock_limit && run->quiet < run->quiet_limit; run->clocks++) {
        ports.offered = board->may_send && run->taken < run->input_size;
        if (ports.offered) ports.request = run->input[run->taken++];
        run->pixel_phase = uint32_t(run->pixel_phase) + run->pixel_step;
        ports.pixel_edge = run->pixel_phase >> 32;
        if (ports.pixel_edge) ports.video = run->video[run->played++];
        run->monitor_phase = uint32_t(run->monitor_phase) + run->monitor_step;
        ports.monitor_edge = run->monitor_phase >> 32;
        if (recorded) stop = run->probe(ports, board->states[board->now], run->recording);
        clock_edge(ports, board->states[board->now], board->states[!board->now], board->memories);
        board->now = !board->now;

        if (ports.monitor_edge) run->monitor[run->monitored++ & run->monitor_mask] = ports.monitor;
        if (ports.write) board->sdram[ports.address] = uint16_t(ports.written);
        if (ports.read) ports.word = board->sdram[ports.address] | uint32_t(board->sdram[ports.address | 1]) << 16;
        const u64 flash_index = ports.flash_address - run->flash_start;
        ports.flash_byte = flash_index < run->flash_size ? run->flash[flash_index] : 0xFF;
        board->may_send = ports.room && !ports.offered;
        if (ports.replied) {
            run->output[run->given++] = uint8_t(ports.reply);
            stop |= ports.reply == 0 || run->given == run->output_room;
        }
        run->quiet = ports.offered || ports.replied || ports.busy ? 0 : run->quiet + 1;
        stop |= (ports.violation || ports.flash_violation) && !ports.rst;
        stop |= ports.sccb != run->sccb || (ports.pixel_edge && run->played == run->video_size);
    }
    run->violation = ports.violation;
    run->flash_violation = ports.flash_violation;
    run->from_sensor = ports.from_sensor;
    run->sccb = ports.sccb;
    run->leds = ports.leds;
}

EXPORT void board_run(Board *board, Run *run) { (run->probe ? run_clocks<true> : run_clocks<false>)(board, run); }

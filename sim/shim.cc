// Clocks the compiled design, and gives it its SDRAM's storage and its serial bytes. See virtual_board.py.

#include <cstdint>
#include <vector>

#include "design.cc"

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

struct Run {
    const uint8_t *input;
    uint8_t *output;
    uint64_t input_size, output_room, clock_limit, quiet_limit;
    uint64_t reset, divisor;
    uint64_t taken, given, clocks, quiet, violation;
};

struct Board {
    cxxrtl_design::p_top top;
    std::vector<uint16_t> memory = std::vector<uint16_t>(size_t(1) << decltype(top.p_address)::bits);
    bool may_send = false;
    bool single_pass;

    Board() {
        uint32_t garbage = 1;
        for (auto &word : memory) word = (garbage = garbage * 1664525 + 1013904223) >> 16;
        single_pass = top.eval();
        top.commit();
    }

    // Leaves the outputs as they were before the edge, until commit(). Nothing uses the falling edge, so if one pass
    // settles the logic, that pass is all that a clock needs.
    void rising_edge() {
        if (!single_pass) {
            top.p_clk.set(false);
            top.step();
        }
        top.p_clk.set(true);
        top.prev_p_clk.set(false);
        top.eval();
    }
};

EXPORT Board *board_new() { return new Board; }

EXPORT void board_delete(Board *board) { delete board; }

// Stops at a limit, at a violation, or after the delimiter that ends a reply.
EXPORT void board_run(Board *board, Run *run) {
    auto &top = board->top;
    top.p_rst.set(run->reset != 0);
    top.p_divisor.set(uint32_t(run->divisor));
    run->taken = run->given = run->clocks = 0;
    for (bool stop = false; !stop && run->clocks < run->clock_limit && run->quiet < run->quiet_limit; run->clocks++) {
        bool sending = board->may_send && run->taken < run->input_size;
        top.p_offered.set(sending);
        if (sending) top.p_request.set(run->input[run->taken++]);
        board->rising_edge();

        board->may_send = top.p_room.get<bool>() && !sending;
        bool replied = top.p_replied.get<bool>();
        if (replied) {
            uint8_t byte = run->output[run->given++] = top.p_reply.get<uint8_t>();
            stop = byte == 0 || run->given == run->output_room;
        }
        run->quiet = sending || replied || top.p_busy.get<bool>() ? 0 : run->quiet + 1;
        run->violation = top.p_violation.get<uint8_t>();
        stop |= run->violation && !run->reset;

        uint16_t &word = board->memory[top.p_address.get<uint32_t>()];
        if (top.p_write.get<bool>()) word = top.p_written.get<uint16_t>();
        bool read = top.p_read.get<bool>();
        top.commit();
        if (read) top.p_word.set(word);
    }
}

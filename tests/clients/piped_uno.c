// Runs a program on simavr's ATmega328P, with its I2C bus and its serial output on this program's input and output.

#include <stdio.h>
#include <stdlib.h>

#include "avr_twi.h"
#include "avr_uart.h"
#include "sim_elf.h"

static avr_t *avr;

static int act(char action, int value) {
    printf("!%c %d\n", action, value);
    fflush(stdout);
    if (scanf("%d", &value) != 1) exit(0);
    return value;
}

static void on_bus(avr_irq_t *irq, uint32_t value, void *input) {
    avr_twi_msg_irq_t message = {.u.v = value};
    avr_twi_msg_t twi = message.u.twi;
    if (twi.msg & TWI_COND_STOP) act('P', 0);
    if (twi.msg & TWI_COND_START) act('S', 0);
    if (twi.msg & (TWI_COND_START | TWI_COND_WRITE)) {
        int acknowledged = act('W', twi.msg & TWI_COND_START ? twi.addr : twi.data);
        avr_raise_irq(input, avr_twi_irq_msg(TWI_COND_ACK, twi.addr, acknowledged));
    }
    if (twi.msg & TWI_COND_READ) {
        avr_raise_irq(input, avr_twi_irq_msg(TWI_COND_READ, twi.addr, act('R', twi.msg & TWI_COND_ACK)));
    }
}

// Whole lines only, so that no request of the bus lands inside one.
static void on_serial(avr_irq_t *irq, uint32_t byte, void *unused) {
    static char line[256];
    static int length;
    if (length < sizeof line) line[length++] = byte;
    if (byte != '\n') return;
    fwrite(line, 1, length, stdout);
    fflush(stdout);
    length = 0;
}

static void no_log(avr_t *avr, const int level, const char *format, va_list arguments) {}

int main(int count, char **arguments) {
    static elf_firmware_t firmware;
    avr_global_logger_set(no_log);
    if (elf_read_firmware(arguments[1], &firmware)) return 1;
    firmware.frequency = 16000000;
    avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr_load_firmware(avr, &firmware);

    uint32_t no_echo = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_serial, NULL);
    avr_irq_t *bus = avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), 0);
    avr_irq_register_notify(bus + TWI_IRQ_OUTPUT, on_bus, bus + TWI_IRQ_INPUT);

    const avr_cycle_count_t limit = atof(arguments[2]) * firmware.frequency;
    while (avr->cycle < limit && avr_run(avr) != cpu_Crashed) continue;
    return 0;
}

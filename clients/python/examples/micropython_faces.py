"""Copy this to the board as main.py, beside ffp_sensor.py. The pins are a Raspberry Pi Pico's."""

import time

from ffp_sensor import FaceSensor
from machine import I2C, Pin

time.sleep(1)  # the sensor may have been switched on with this board
sensor = FaceSensor(I2C(0, sda=Pin(4), scl=Pin(5)))
while True:
    report = sensor.read()  # None until there is a new frame
    for face in report.faces if report else ():
        print(f"{face.expression} at {face.left},{face.top}")
    time.sleep(0.01)

"""Copy this to the board as code.py, and ffp_sensor.py to its lib folder."""

import time

import board
from ffp_sensor import FaceSensor

time.sleep(1)  # the sensor may have been switched on with this board
sensor = FaceSensor(board.I2C())
while True:
    report = sensor.read()  # None until there is a new frame
    for face in report.faces if report else ():
        print(f"{face.expression} at {face.left},{face.top}")
    time.sleep(0.01)

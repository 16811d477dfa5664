"""Prints each face that the sensor on a Raspberry Pi's pins 3 and 5 sees."""

import time

from ffp_sensor_pi import PiFaceSensor

with PiFaceSensor() as sensor:
    while True:
        report = sensor.read()  # None until there is a new frame
        for face in report.faces if report else ():
            print(f"{face.expression} at {face.left},{face.top}")
        time.sleep(0.01)

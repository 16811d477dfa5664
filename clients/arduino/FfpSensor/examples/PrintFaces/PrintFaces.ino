#include <FfpSensor.h>
FfpSensor sensor;
void setup() { Serial.begin(115200); sensor.begin(); }
void loop() {
  if (!sensor.read()) return;  // true once for each new frame
  for (int n = 0; n < sensor.count(); n++) {
    FfpFace face = sensor.face(n);
    Serial.println(String(sensor.expression(face)) + " at " + face.left + "," + face.top);
  }
}

// Uses all of the library, and prints what it gets.

#include <FfpSensor.h>

FfpSensor sensor, absent(FFP_ADDRESS + 1);

void print(const String &text) { Serial.println(text); }

void setup() {
  Serial.begin(115200);
  print(String("found ") + sensor.begin());
  print(String("absent ") + absent.begin() + absent.read() + absent.connected() + absent.count() + absent.setLed(0));
  bool taken = sensor.setMirror(true) && sensor.setTurns(3) && sensor.setLeastConfidence(85) && sensor.setLed(false);
  taken = taken && sensor.setFlip(false) && sensor.setStandby(true) && sensor.singleShot();
  print(String("settings ") + taken + sensor.setTurns(4) + sensor.setLeastConfidence(-1));
}

void loop() {
  bool is_new = sensor.read();
  String header = String(sensor.frame()) + " " + sensor.status() + " " + sensor.width() + " " + sensor.height();
  print(String(is_new) + sensor.connected() + " " + sensor.count() + " " + header);
  for (int n = 0; n < sensor.count(); n++) {
    const FfpFace &f = sensor.face(n);
    const uint16_t fields[] = {f.left,    f.top,     f.right,      f.bottom, f.left_x,     f.left_y,
                               f.right_x, f.right_y, f.confidence, f.facing, f.expression, f.score};
    String text;
    for (uint16_t field : fields) text += String(field) + " ";
    print(text + sensor.looks(f, "happy"));
  }
}

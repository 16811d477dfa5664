// Prints the Person Sensor's packet, which it reads as the maker's driver does, since Wire holds only 32 bytes.

#include <Wire.h>

void printChunk(int length, bool stop) {
  Wire.requestFrom(0x62, length, int(stop));
  while (Wire.available()) Serial.print(String(Wire.read()) + " ");
}

void setup() {
  Serial.begin(115200);
  Wire.begin();
}

void loop() {
  printChunk(32, false);
  printChunk(7, true);
  Serial.println();
}

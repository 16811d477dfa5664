// Reads faces and their expressions from an ffp-vision sensor over I2C.

#pragma once

#include <Arduino.h>
#include <Wire.h>

#include "FfpRegisters.h"

class FfpSensor {
 public:
  explicit FfpSensor(uint8_t address = FFP_ADDRESS, TwoWire &wire = Wire) : address_(address), wire_(wire) {}

  // Starts the bus. True if the sensor answers. If it is still powering up, `read` finds it later.
  bool begin();

  // Fetches the newest report. True if it is whole, and is not the one that was fetched last.
  bool read();

  // Whether the last `read` got a whole report. If not, there are no faces.
  bool connected() const { return connected_; }

  FfpStatus status() const { return connected_ ? FfpStatus(header_.status) : FFP_STARTING; }
  uint16_t frame() const { return header_.frame; }
  uint16_t width() const { return header_.width; }
  uint16_t height() const { return header_.height; }
  uint8_t count() const { return connected_ ? header_.count : 0; }
  const FfpFace &face(uint8_t number) const { return faces_[number]; }  // the largest is 0

  // Asks the sensor for the name of a face's expression, such as "happy". It is "" if the sensor does not answer,
  // and lasts until the next call.
  const char *expression(const FfpFace &face) { return readName(FFP_REGISTER_NAME + face.expression); }
  bool looks(const FfpFace &face, const char *name) { return strcmp(expression(face), name) == 0; }

  // Each is true if the value is in range and the sensor took it.
  bool setMirror(bool on) { return write(FFP_REGISTER_MIRROR, on); }
  bool setFlip(bool on) { return write(FFP_REGISTER_FLIP, on); }
  bool setTurns(int quarters) { return write(FFP_REGISTER_TURNS, quarters, FFP_HIGHEST_TURNS); }
  bool setLeastConfidence(int percent) {
    return write(FFP_REGISTER_LEAST_CONFIDENCE, percent, FFP_HIGHEST_LEAST_CONFIDENCE);
  }
  bool setLed(bool on) { return write(FFP_REGISTER_LED, on); }
  bool setStandby(bool on) { return write(FFP_REGISTER_MODE, !on); }
  bool singleShot() { return write(FFP_REGISTER_SINGLE_SHOT, 1); }  // in standby; its report is the next FFP_OK

 private:
  bool write(uint8_t reg, int value, int highest = 1);
  bool fetch(uint8_t reg, void *content, uint8_t length);
  const char *readName(uint8_t reg);

  uint8_t address_;
  TwoWire &wire_;
  bool connected_ = false;
  uint16_t checksum_ = 0;
  FfpHeader header_ = {0, UINT8_MAX, 0, 0, 0};  // no report has this status
  FfpFace faces_[FFP_MAX_FACES] = {};
  char name_[FFP_NAME_BYTES] = "";
};

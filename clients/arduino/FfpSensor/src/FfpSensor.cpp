#include "FfpSensor.h"

bool FfpSensor::begin() {
  wire_.begin();
  return strcmp(readName(FFP_REGISTER_PRODUCT), FFP_PRODUCT) == 0;
}

// Wire's buffer may hold only 32 bytes, so the report comes a record at a time. MORE keeps to one frame.
bool FfpSensor::read() {
  FfpHeader header;
  uint16_t sent_checksum;
  checksum_ = FFP_CHECKSUM_START;
  connected_ = fetch(FFP_REGISTER_REPORT, &header, sizeof header) && header.count <= FFP_MAX_FACES;
  for (uint8_t number = 0; connected_ && number < header.count; number++) {
    connected_ = fetch(FFP_REGISTER_MORE, &faces_[number], sizeof(FfpFace));
  }
  // Bytes that end with their own checksum have a checksum of 0.
  connected_ = connected_ && fetch(FFP_REGISTER_MORE, &sent_checksum, sizeof sent_checksum) && checksum_ == 0;
  if (!connected_) return false;

  bool is_new = header.frame != header_.frame || header.status != header_.status;
  header_ = header;
  return is_new;
}

// A name has no checksum, so it must read the same twice.
const char *FfpSensor::readName(uint8_t reg) {
  char again[sizeof name_];
  bool same = fetch(reg, name_, sizeof name_) && fetch(reg, again, sizeof again) && !memcmp(name_, again, sizeof again);
  name_[same ? sizeof name_ - 1 : 0] = '\0';
  return name_;
}

bool FfpSensor::write(uint8_t reg, int value, int highest) {
  if (value < 0 || value > highest) return false;
  wire_.beginTransmission(address_);
  wire_.write(reg);
  wire_.write(uint8_t(value));
  return wire_.endTransmission() == 0;
}

bool FfpSensor::fetch(uint8_t reg, void *content, uint8_t length) {
  wire_.beginTransmission(address_);
  wire_.write(reg);
  if (wire_.endTransmission() != 0 || wire_.requestFrom(address_, length) != length) return false;
  for (uint8_t *byte = static_cast<uint8_t *>(content); length--; byte++) {
    *byte = wire_.read();
    checksum_ ^= *byte;
    for (uint8_t bit = 0; bit < 8; bit++) checksum_ = checksum_ >> 1 ^ (checksum_ & 1 ? FFP_CHECKSUM_POLYNOMIAL : 0);
  }
  return true;
}

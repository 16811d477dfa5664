// The sensor's registers, and the records of a report as they come over I2C.
// Places are in pixels, and `confidence` and `score` are in percent.

#pragma once

#include <stdint.h>

// Written by `python -m clients.generate`. Do not edit.
constexpr uint8_t FFP_ADDRESS = 0x62;
constexpr uint8_t FFP_REGISTER_MODE = 0x01;
constexpr uint8_t FFP_REGISTER_SINGLE_SHOT = 0x03;
constexpr uint8_t FFP_REGISTER_LED = 0x07;
constexpr uint8_t FFP_REGISTER_REPORT = 0x80;
constexpr uint8_t FFP_REGISTER_MORE = 0x81;
constexpr uint8_t FFP_REGISTER_PRODUCT = 0x82;
constexpr uint8_t FFP_REGISTER_MIRROR = 0x90;
constexpr uint8_t FFP_REGISTER_FLIP = 0x91;
constexpr uint8_t FFP_REGISTER_TURNS = 0x92;
constexpr uint8_t FFP_REGISTER_LEAST_CONFIDENCE = 0x93;
constexpr uint8_t FFP_REGISTER_NAME = 0xC0;
constexpr uint16_t FFP_CHECKSUM_START = 0xFFFF;
constexpr uint16_t FFP_CHECKSUM_POLYNOMIAL = 0x8408;
constexpr uint8_t FFP_MAX_FACES = 8;
constexpr uint8_t FFP_NAME_BYTES = 16;
constexpr uint8_t FFP_HIGHEST_TURNS = 3;
constexpr uint8_t FFP_HIGHEST_LEAST_CONFIDENCE = 100;
constexpr char FFP_PRODUCT[] = "ffp-vision 1";

enum FfpStatus : uint8_t {
  FFP_OK = 0,
  FFP_STARTING = 1,
  FFP_STANDBY = 2,
  FFP_HOST = 3,
  FFP_NO_CAMERA = 4,
  FFP_FLASH_BLANK = 5,
  FFP_FLASH_DAMAGED = 6,
  FFP_MEMORY = 7,
  FFP_ENGINE = 8,
  FFP_BAD_FRAME = 9,
  FFP_CAMERA_RESET = 10,
  FFP_FLASH_MISMATCH = 11,
};

struct FfpHeader {
  uint16_t frame;
  uint8_t status;
  uint8_t count;
  uint16_t width;
  uint16_t height;
};
static_assert(sizeof(FfpHeader) == 8, "padded");

struct FfpFace {
  uint16_t left;
  uint16_t top;
  uint16_t right;
  uint16_t bottom;
  uint16_t left_x;
  uint16_t left_y;
  uint16_t right_x;
  uint16_t right_y;
  uint8_t confidence;
  uint8_t facing;
  uint8_t expression;
  uint8_t score;
};
static_assert(sizeof(FfpFace) == 20, "padded");
// End of the generated part.

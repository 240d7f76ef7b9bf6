#pragma once

#include <stdint.h>

#include "text.h"

/// A value within a reply's bytes. It is empty if it is absent, null or malformed. Any bytes are safe to read, but not
/// every fault in them is noticed.
typedef struct {
  const char *begin, *end;
} Json;

/// The value with which the bytes begin.
Json cs_json(const char* bytes, size_t size);
Json cs_json_member(Json object, const char* key);

/// Returns the element after `before`, or the first for an empty `before`.
Json cs_json_next(Json array, Json before);

static inline bool cs_json_exists(Json value) { return value.begin != value.end; }

/// Whether the value is written just so. A string has its quotes.
bool cs_json_is(Json value, const char* written);

/// Returns -1 unless it is a whole number from 0 up.
int64_t cs_json_count(Json value);

/// Returns the length of an array of such numbers, or else -1, and writes up to `capacity` of them.
int cs_json_counts(Json array, int32_t* counts, int capacity);

/// Appends a string's contents, or any other value as it is written.
void cs_json_text(Json value, Text* text);
